from django.contrib.auth.views import LogoutView
from django.urls import path

from dashboard.access import oidc, people_pages, signing_in, token_pages

urlpatterns = [
    path("sign-in/", signing_in.SignIn.as_view(), name="sign-in"),
    path("sign-in/link/<str:key>/", signing_in.by_link, name="sign-in-link"),
    path("sign-in/oidc/", oidc.begin, name="sign-in-oidc"),
    path("sign-in/oidc/callback/", oidc.callback, name="sign-in-oidc-callback"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("tokens/", token_pages.index, name="tokens"),
    path("tokens/<int:id>/revoke/", token_pages.revoke, name="token-revoke"),
    path("people/", people_pages.index, name="people"),
    path("people/new/", people_pages.person, name="person-new"),
    path("people/<int:id>/", people_pages.person, name="person"),
    path("groups/new/", people_pages.group, name="group-new"),
    path("groups/<int:id>/", people_pages.group, name="group"),
    path("password/", signing_in.ChangePassword.as_view(), name="password"),
]

from django.urls import path

from dashboard.pages import job, jobs, status

urlpatterns = [
    path("", jobs.page, name="jobs"),
    path("jobs/<str:uid>/", job.page, name="job"),
    path("status/", status.page, name="status"),
]

from django.urls import path

from dashboard.live.consumer import PageConsumer

websocket_urlpatterns = [
    path("live/", PageConsumer.as_asgi()),
    path("live/<int:job_id>/", PageConsumer.as_asgi()),
]

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def page(request: HttpRequest, uid: str = "") -> HttpResponse:
    return render(request, "base.html")

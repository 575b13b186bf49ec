import html
import re

from django.utils.html import strip_tags

from tests.pages.scenes import RECORDINGS
from tests.support.importing import import_paths


def recorded(name):
    return import_paths([RECORDINGS / name])[-1]


def imported(folder):
    (job,) = import_paths([folder])
    return job


def text_of(response):
    assert response.status_code == 200
    page = re.sub(r'<pre id="summary".*?</pre>', "", response.content.decode(), flags=re.DOTALL)
    return " ".join(html.unescape(strip_tags(page)).split())

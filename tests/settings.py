"""The product's settings on a scratch data folder, whatever the developer's shell holds."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("FIRSTFAULT_", "DATABASE_URL", "REDIS_URL", "SLACK_", "KUBERNETES_SERVICE_")):
        del os.environ[name]
home = tempfile.mkdtemp(prefix="firstfault-tests-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
os.environ |= {"FIRSTFAULT_HOME": home, "KUBECONFIG": f"{home}/no-kubeconfig"}

from firstfault.settings import *  # noqa: E402, F403
from firstfault.settings import DATABASES  # noqa: E402

DATABASES["default"]["TEST"] = {"NAME": f"{home}/test.sqlite3"}  # a file, so that threads can share it
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

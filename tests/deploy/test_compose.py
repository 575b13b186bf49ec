"""docker-compose.yml and the Dockerfile, as far as they can be tried without Docker."""

import json
import re
import secrets
import shutil
import subprocess
import tomllib
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.deploy.containers import CHECKOUT, Container, crash
from tests.support import environment, manifests
from tests.support.programs import program
from tests.support.slack import Slack
from tests.support.waiting import eventually

NEEDED = {"POSTGRES_PASSWORD": secrets.token_hex(24), "FIRSTFAULT_SECRET_KEY": secrets.token_hex(32)}
NEEDED |= {"WATCH_KUBECONFIG": "./kubeconfig"}


def configure(folder, variables):
    """`docker-compose config`, away from any .env of the checkout."""
    shutil.copy(CHECKOUT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    command = [program("docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env=environment.clean(folder), capture_output=True, text=True)


def services_of(folder, variables):
    done = configure(folder, variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def health_check(service):
    form, *words = (word.replace("$$", "$") for word in service["healthcheck"]["test"])
    return ["sh", "-c", *words] if form == "CMD-SHELL" else words


@pytest.mark.parametrize("name", NEEDED)
def test_no_password_key_or_kubeconfig_has_a_default(name, tmp_path):
    done = configure(tmp_path, {other: value for other, value in NEEDED.items() if other != name})
    assert done.returncode != 0
    assert name in done.stderr


def test_only_the_web_server_is_published_and_only_to_this_machine(tmp_path):
    services = services_of(tmp_path, NEEDED)
    ports = [(name, p["host_ip"], p["published"]) for name, each in services.items() for p in each.get("ports", [])]
    assert ports == [("web", "127.0.0.1", "8000")]


def test_the_image_is_built_from_all_that_the_wheel_needs_and_does_not_run_as_root():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    let_in = set(re.findall(r"^!(.+)", (CHECKOUT / ".dockerignore").read_text(), re.M))
    needed = {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]}
    assert needed | {"pyproject.toml", "constraints.txt"} <= let_in
    assert re.findall(r"^USER (.+)", (CHECKOUT / "Dockerfile").read_text(), re.M) == ["10001:10001"]


@pytest.fixture
def slack():
    with Slack() as server:
        yield server


def test_its_own_commands_carry_a_failure_to_the_browser_and_the_webhook(
    cluster, kube, kubelet, postgres, redis_server, redis_url, slack, product, page, tmp_path
):
    app = product()
    chosen = {"WATCH_KUBECONFIG": cluster.kubeconfig, "WEB_PORT": app.port, "SLACK_WEBHOOK_URL": slack.webhook()}
    services = services_of(tmp_path, NEEDED | chosen)

    made = services["postgres"]["environment"]  # as the image would make them
    url = urlsplit(services["web"]["environment"]["DATABASE_URL"])
    assert (url.username, url.password) == (made["POSTGRES_USER"], made["POSTGRES_PASSWORD"])
    postgres.execute(f"CREATE DATABASE {made['POSTGRES_DB']}")
    moves = {
        "postgres:5432": f"127.0.0.1:{postgres.port}",
        "redis:6379": f"127.0.0.1:{redis_server.port}",
        "0.0.0.0": "127.0.0.1",
    }

    def container(name):
        mounts = {volume["target"]: volume["source"] for volume in services[name].get("volumes", [])}
        ports = {str(port["target"]): port["published"] for port in services[name].get("ports", [])}
        return Container(app, name, services[name]["environment"], moves | mounts | ports)

    migrate, web, worker, beat = map(container, ("migrate", "web", "worker", "beat"))
    migrate.output(*services["migrate"]["command"])
    assert web.run(health_check(services["web"])).returncode != 0
    assert beat.run(health_check(services["beat"])).returncode != 0
    lasting = {"web": web, "worker": worker, "beat": beat}
    running = [each.start(services[name]["command"]) for name, each in lasting.items()]
    link = web.output("firstfault", "user", "link")
    eventually(lambda: web.run(health_check(services["web"])).returncode == 0, every=0.5, timeout=120)
    page.goto(link)

    job = kube.create(manifests.job("train", 3, backoffLimit=0))
    page.get_by_role("link", name="train").click(timeout=60_000)
    culprit = crash(kube, kubelet, job)
    expect(page.locator("#verdict")).to_contain_text(culprit, timeout=60_000)
    expect(page.locator("#verdict")).to_contain_text("shard-8.tar", timeout=60_000)

    worker.output(*health_check(services["worker"]))
    beat.output(*health_check(services["beat"]))
    report = worker.output("firstfault", "doctor")
    assert "The watch of test is current." in report
    assert report.endswith("0 faults, 0 warnings.")

    message = eventually(lambda: slack.messages)[0]
    assert f"{culprit} failed first" in message.text.replace("*", "").replace("`", "")
    assert f"<http://localhost:{app.port}/" in message.text
    assert [process.stop() for process in running] == [0, 0, 0]

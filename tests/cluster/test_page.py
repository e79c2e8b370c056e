"""The page of a real two-node job, in Chromium on the login host: directly, and through Apache set up as a portal."""

import base64
import contextlib
import hashlib
import re
import time
from urllib.parse import urlsplit

import pytest

from support.browser import open_browser
from support.product import about_memory, eventually

LOGIN_ADDRESS = "10.77.0.254"
PORTAL = "http://login:8080"
GATE = "until [ -e {}-$SLURM_JOB_ID ]; do sleep 0.3; done"

APACHE_MODULES = "mpm_event authn_core authn_file authz_core authz_user auth_basic headers proxy proxy_http"
APACHE = """
ServerName login
Listen 8080
PidFile {folder}/pid
DefaultRuntimeDir {folder}
ErrorLog {folder}/errors
User nobody
Group nogroup
ProxyPassMatch "^/rnode/(n[0-9]+)/([0-9]+)(/.*)$" "http://$1:$2$3"
<Location /rnode/>
  AuthType Basic
  AuthName portal
  AuthUserFile {folder}/users
  Require valid-user
  RequestHeader set X-Forwarded-User "expr=%{{REMOTE_USER}}"
  RequestHeader unset Authorization
</Location>
"""


@pytest.fixture
def portal(cluster):
    folder = cluster.folder / "portal"
    folder.mkdir()
    password = base64.b64encode(hashlib.sha1(b"secret").digest()).decode()
    modules = "".join(
        f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n" for name in APACHE_MODULES.split()
    )
    (folder / "users").write_text("".join(f"{user}:{{SHA}}{password}\n" for user in ("alice", "bob")))
    (folder / "httpd.conf").write_text(modules + APACHE.format(folder=folder))
    (folder / "jobperf.toml").write_text(f'[ondemand]\nurl = "{PORTAL}"\nproxies = ["{LOGIN_ADDRESS}"]\n')
    cluster.run(f"chmod -R a+rX {folder}; apache2 -f {folder}/httpd.conf", user="root")
    eventually(lambda: (folder / "pid").exists())
    yield f"JOBPERF_CONFIG={folder}/jobperf.toml"
    cluster.run(f"kill $(cat {folder}/pid)", user="root")


@contextlib.contextmanager
def browser_on_login(cluster, user=None):
    """It has the cluster's network, and its host names."""
    hosts = f'mount --bind {cluster.folder}/etc/hosts /etc/hosts && exec "$@"'
    prefix = [
        "nsenter",
        "-t",
        (cluster.folder / "pid-login").read_text().strip(),
        "-n",
        "unshare",
        "-m",
        "sh",
        "-c",
        hosts,
        "-",
    ]
    with open_browser(
        prefix, **({"httpCredentials": {"username": user, "password": "secret"}} if user else {})
    ) as browser:
        yield browser


def status_of(cluster, link, header, **where):
    address = urlsplit(link)
    request = f"GET /api/report HTTP/1.0\\r\\n{header}\\r\\n\\r\\n"
    return int(
        cluster.run(
            f"exec 3<>/dev/tcp/{address.hostname}/{address.port}; printf '{request}' >&3; head -1 <&3", **where
        ).split()[1]
    )


def memory_shown(browser, node):
    match = re.search(rf"{node} ([\d.]+) MiB", browser.text("#memory .legend"))
    return float(match[1]) * 2**20 if match else 0


def start_job(cluster, monitor=""):
    script = (
        f"{monitor}\nsrun -J mesh load memory=100 ready sleep=900 &\n{GATE.format('more')}\n"
        f"srun --overlap -J solve load memory=300 cpu=900 &\n{GATE.format('end')}"
    )
    return cluster.start(script, "-N2 --mem=1G -J '<b>bold</b>'", ready=2)


def see_it_live(cluster, browser, job):
    """Returns a time by which the second step had its memory."""
    assert browser.sees("h1", job) == f"<b>bold</b> {job}"
    eventually(lambda: [memory_shown(browser, node) for node in ("n1", "n2")] == [about_memory(100)] * 2)
    assert "of 2 GiB" in browser.text("#meters")
    assert "limit 1 GiB" in browser.text("#memory .legend")

    span = browser.text("#span")
    cluster.run(f"touch more-{job}")
    eventually(lambda: [memory_shown(browser, node) for node in ("n1", "n2")] == [about_memory(400)] * 2)
    grown_time = time.monotonic()
    assert browser.text("#span") != span
    eventually(lambda: browser.text("[aria-label=Processes]").count("load running") == 2)

    def seconds_shown():
        return browser.text("#span").rpartition("(")[2]

    eventually(lambda: re.fullmatch(r"\d\d s\)|.*min.*", seconds_shown()))
    browser.drag("#memory", 0.05, 0.15)
    browser.do("mouse.move", 0, 0)
    eventually(lambda: re.fullmatch(r"\d(\.\d+)? s\)", seconds_shown()))
    browser.do("click", "[aria-label='Show the whole job']")
    return grown_time


def test_from_a_batch_script_through_a_portal_and_afterwards(cluster, portal):
    submit_time = time.monotonic()
    job = start_job(cluster, f"{portal} jobperf -record -w -http -rate 500ms &")
    link = eventually(lambda: re.search(rf"{PORTAL}/rnode/n1/\d+/\S*", cluster.log(job)))[0]
    whole_link = cluster.link(job)
    secret = whole_link.removeprefix(f"{link}#token=")
    assert (len(secret), secret in cluster.log(job)) == (32, False)
    assert cluster.attempt(f"jobperf url {job}", user="bob").returncode == 1

    assert "token" not in cluster.attempt(f"srun --overlap --jobid={job} -N1 jobperf url {job}").stdout

    direct = f"http://n1:{link.split('/')[-2]}/"
    assert status_of(cluster, direct, "X-Forwarded-User: alice", user="bob", host="n2") == 401
    assert status_of(cluster, direct, f"X-Jobperf-Token: {secret}", host="n2") == 200
    with browser_on_login(cluster, "bob") as browser:
        browser.do("goto", link)
        browser.sees("#connection", "for the job's owner")
        assert browser.text("h1, #meters") == "jobperf"

    with browser_on_login(cluster, "alice") as browser:
        browser.do("goto", link)
        grown_time = see_it_live(cluster, browser, job)
        assert browser.hosts_asked() == {"login:8080"}
        # The second step must fill the plot's last tenth, however long the browsers took to start.
        eventually(lambda: time.monotonic() - grown_time > (grown_time - submit_time) / 8)
        cluster.run(f"touch end-{job}")
        browser.sees("#connection", "the job has ended")
        cluster.await_end(job)
        assert cluster.attempt(f"jobperf url {job}").returncode == 1

        path = cluster.run(f"jobperf export {job} --format html --output {job}.html; realpath {job}.html")
        browser.do("goto", f"file://{path}")
        browser.sees("#connection", "The job has ended")
        assert browser.text("#state") == "COMPLETED"

        def shows_the_second_step(share):
            browser.point_at("#memory", share)
            memory = [memory_shown(browser, node) for node in ("n1", "n2")]
            return memory == [about_memory(400)] * 2 and browser.text("#cursor").endswith("solve")

        # The plot's very end may be the job's teardown.
        assert any(shows_the_second_step(percent / 100) for percent in range(98, 50, -2))


def test_from_the_login_host_while_it_waits_runs_and_ends(cluster):
    job = cluster.submit(f"srun load memory=150 sleep=900 &\n{GATE.format('end')}", "-N2 --mem=1G --hold")
    cluster.run(f"setsid -f sh -c 'jobperf -http -w -rate 500ms {job}; echo status $?' >{job}.page 2>&1")
    link = cluster.link(job)
    with browser_on_login(cluster) as browser:
        browser.do("goto", link)
        browser.sees("#verdict", "Waiting to start")
        browser.sees("#plots", "Plots begin when the job starts")
        cluster.run(f"scontrol release {job}")
        eventually(lambda: [memory_shown(browser, node) for node in ("n1", "n2")] == [about_memory(150)] * 2)
        cluster.run(f"touch end-{job}")
        browser.sees("#connection", "The job has ended")
        log = eventually(lambda: "status 0" in (text := cluster.run(f"cat {job}.page")) and text)
        assert f"ssh -L {urlsplit(link).port}:login:" in log

        cluster.run(f"setsid -f jobperf -http {job} >/dev/null 2>&1")
        browser.do("goto", cluster.link(job))
        browser.sees("#plots", "This job was not recorded")
        cluster.run("pkill -x jobperf")


@pytest.mark.parametrize(
    ("ending", "state"), [("exit 3", "FAILED"), ("load memory=400", "OUT_OF_MEMORY")], ids=["failure", "memory"]
)
def test_the_page_of_a_submitted_job_hears_of_the_end(cluster, ending, state):
    """A kill for memory takes the server first, so the end is told by the one that replaces it."""
    job = cluster.run(f"jobperf submit -http --parsable --mem=200M --wrap '{GATE.format('end')}; {ending}'")
    link = cluster.link(job)
    with browser_on_login(cluster) as browser:
        browser.do("goto", link)
        browser.sees("#state", "RUNNING")
        cluster.run(f"touch end-{job}")
        browser.sees("#state", state)

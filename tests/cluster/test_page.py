"""The page of a real two-node job, in Chromium on the login host: directly, and through Apache set up as a portal."""

import base64
import hashlib
import re
import shutil
import time
from urllib.parse import urlsplit

import pytest

from support.browser import browser_on_login
from support.gpus import StandInNvml, card, process
from support.product import ROOT, about_memory, eventually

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
    folder.mkdir(exist_ok=True)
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
    eventually(lambda: not (folder / "pid").exists())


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
        f"srun --overlap --resv-ports=0 -J solve load memory=300 cpu=900 &\n{GATE.format('end')}"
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
    eventually(lambda: browser.text("[aria-label=Processes] tr:has-text('running')").count("load") == 2)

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

    assert "token" not in cluster.attempt(f"srun --overlap --resv-ports=0 --jobid={job} -N1 jobperf url {job}").stdout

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
        assert "jobperf -load -http" in browser.sees("#connection", "the job has ended")
        browser.assert_is_withdrawn()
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
    ("ending", "state"),
    [
        ("true", "COMPLETED"),
        ("exit 3", "FAILED"),
        ("load memory=400", "OUT_OF_MEMORY"),
        ("scancel $SLURM_JOB_ID; sleep 900", "CANCELLED"),
        ("scontrol update job $SLURM_JOB_ID EndTime=now; sleep 900", "TIMEOUT"),
    ],
    ids=["completion", "failure", "memory", "scancel", "time"],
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
        browser.sees("#connection", "The job has ended")
        assert state != "OUT_OF_MEMORY" or "--mem=400M" in browser.text("#verdict pre")


@pytest.mark.parametrize("ending", ["exec load memory=900", "kill $!; wait $!; sleep 900"], ids=["memory", "watch"])
def test_one_full_node_and_a_server_that_cannot_tell_of_the_end(cluster, ending):
    steps = "srun --overlap -N1 -w n2 load memory=470 ready sleep=900 &"
    script = f"{steps}\njobperf -w -http -rate 500ms >/dev/null &\n{GATE.format('end')}\n{ending}"
    job = cluster.start(script, "-N2 --mem=500")
    with browser_on_login(cluster) as browser:
        browser.do("goto", cluster.link(job))
        assert re.search(r"Fullest node 4\d\d MiB 9\d % of 500 MiB on n2", browser.sees("#meters", "on n2"))
        cluster.run(f"touch end-{job}")
        assert f"jobperf {job} shows what happened" in browser.sees("#connection", "the job has ended")
        browser.assert_is_withdrawn()


def test_attempts_steps_and_a_card_by_its_own_number(cluster):
    """Another job holds the node's first card, so this one's is number 1."""
    nvml = StandInNvml(cluster.folder / "nvml")
    nvml.has(
        card("GPU-card-0", 7, file=f"{cluster.folder}/etc/gpu0"),
        card("GPU-card-1", 7, 1, file=f"{cluster.folder}/etc/gpu1", compute=[process("sleep=900", 1)]),
    )
    other = cluster.submit("sleep 900", "-w n1 --gres=gpu:1 --mem=100", user="bob")
    eventually(lambda: cluster.field(other, "JobState") == "RUNNING")
    steps = "for name in a b c; do srun --overlap --resv-ports=0 -J $name sleep 900 & done; sleep 2"
    script = f"[ $SLURM_RESTART_COUNT ] || exec load memory=200 sleep=900; {steps}; load memory=50 ready sleep=900"
    options = "--parsable --requeue -w n1 --gres=gpu:1 --mem=1G"
    job = cluster.run(f"{nvml.prefix} jobperf submit -rate 500ms {options} --wrap '{script}'")
    cluster.await_recording(job, lambda node: (node["memory_bytes"] or 0) > 190 * 2**20)
    cluster.run(f"scontrol requeue {job}", user="root")
    eventually(lambda: cluster.field(job, "JobState") == "PENDING")
    cluster.run(f"scontrol update job {job} StartTime=now", user="root")
    eventually(lambda: "ready" in cluster.log(job))
    cluster.run(f"{nvml.prefix} setsid -f jobperf -http -rate 500ms {job} >/dev/null 2>&1")
    with browser_on_login(cluster) as browser:
        browser.do("goto", cluster.link(job))
        browser.sees("#gpu .legend", "n1 GPU 1")
        browser.sees("[aria-label=GPUs]", "n1 1 7 % 7 %")
        assert "Now" in browser.text("[aria-label=GPUs] th:visible")
        browser.sees("[aria-label=Programs]", "load")
        eventually(
            lambda: browser.point_at("#cpu", 0.99) or len(re.findall(r"step \d+ [abc]", browser.text("#cursor"))) == 3
        )
        # Each of the three steps has a strip of its own above the plot.
        assert browser.do("evaluate", "document.querySelector('#cpu .u-over').offsetTop") >= 3 * 16
        browser.do("click", "[aria-label^='Attempt 1']")
        browser.do("mouse.move", 0, 0)
        eventually(lambda: memory_shown(browser, "n1") == about_memory(200))
        browser.assert_is_accessible()
    assert "Several attempts started then" in cluster.run(f"jobperf -load {job} --started $(date +%Y | cut -c-3)")
    cluster.run("pkill -x jobperf")


def start_the_portals_app(cluster, portal):
    """As OnDemand's job script does it, and gives the link that the app's view makes."""
    app = cluster.folder / "app"
    shutil.copytree(ROOT / "deploy/ondemand/template", app)
    cluster.run(f"chmod -R a+rX {app}", user="root")
    script = f"""export {portal}; cp -r {app} app; cd app
        find_port() {{ echo 41234; }}; clean_up() {{ exit "$1"; }}
        source before.sh; ./script.sh & source after.sh; echo "ready $(hostname) $port $password" >connection; wait"""
    job = cluster.submit(script, "-J portal --mem=1G")
    _, host, port, password = eventually(lambda: cluster.attempt("cat app/connection").stdout.split())
    assert password not in cluster.log(job)
    path = re.search('href="(.*?)"', (ROOT / "deploy/ondemand/view.html.erb").read_text())[1]
    return PORTAL + re.sub(
        r"<%= (\w+) %>", lambda name: {"host": host, "port": port, "password": password}[name[1]], path
    )


def test_the_list_through_a_portal_and_a_look_from_a_jobs_page(cluster, portal):
    ended = cluster.finish("exit 3", "-J listed-ended --mem=100")
    cluster.accounted_ending(ended)
    held = cluster.submit("true", "-J listed-held --hold")
    running = cluster.start("load ready cpu=900", "-J listed-running -c4 --mem=500")
    link = start_the_portals_app(cluster, portal)
    plain_link = link.partition("#")[0]
    with browser_on_login(cluster, "bob") as browser:
        browser.do("goto", plain_link)
        browser.sees("#connection", "for the jobs' owner")
        assert "listed" not in browser.text("body")

    with browser_on_login(cluster, "alice") as browser:
        browser.do("goto", f"{link}&search=listed")
        rows = browser.sees("[aria-label=Jobs]", f"{ended} listed-ended FAILED")
        assert re.search(
            f"{held} listed-held PENDING .* held at its owner's wish.* {running} listed-running RUNNING", rows
        )
        browser.do("click", f"a:text-is('{running}')")
        browser.arrives_at("#why button")
        browser.sees("#cpu .legend", "Average in view")
        browser.do("click", "#why button")
        browser.sees("#why", "Looking at every node")
        again = f"fetch('api/why?job={running}', {{method: 'POST', headers: HEADERS}}).then((answer) => answer.status)"
        secret = {"X-Jobperf-Token": link.rpartition("=")[2]}
        # The portal's word alone lets one read, but any page behind the portal could make a browser send that.
        assert [browser.do("evaluate", again.replace("HEADERS", str(headers))) for headers in ({}, secret)] == [
            403,
            409,
        ]
        browser.sees("#why .answer", "Computing")
        browser.sees("#why tbody", "load")
        browser.assert_is_accessible()
        assert browser.hosts_asked() == {"login:8080"}

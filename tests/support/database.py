"""A real MariaDB on the loopback address, with an account for the nodes and one for an administrator."""

import socket
import subprocess

from support.product import eventually, execute
from support.site import parse_rows

NODES_RIGHTS = "CREATE, SELECT, INSERT"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Database:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.folders = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        assert execute(["mariadb-install-db", *self.folders, "--skip-test-db"]).returncode == 0
        self.start()
        self.sql(
            f"CREATE USER node IDENTIFIED BY 'sesame'; GRANT {NODES_RIGHTS} ON jobs.* TO node;"
            "CREATE USER admin IDENTIFIED BY 'secret'; GRANT ALL ON jobs.* TO admin; CREATE DATABASE jobs",
            database="mysql",
        )
        self.nodes_file, self.admins_file = folder / "node.cnf", folder / "admin.cnf"
        self.nodes_file.write_text("[client]\npassword = sesame\n")
        self.nodes_file.chmod(0o600)
        self.admins_file.write_text("[client]\nuser = admin\npassword = secret\n")

    def start(self):
        command = ["mariadbd", *self.folders, "--user=root", "--bind-address=127.0.0.1", f"--port={self.port}"]
        command += [f"--socket={self.folder}/socket", "--skip-name-resolve", "--innodb-log-file-size=8M"]
        self.server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(lambda: self.attempt("SELECT 1", database="mysql").returncode == 0)

    def kill(self):
        self.server.kill()
        self.server.wait()

    def empty(self):
        self.sql("DROP DATABASE jobs; CREATE DATABASE jobs", database="mysql")

    def attempt(self, statements, *flags, database="jobs"):
        command = ["mariadb", "--no-defaults", "-B", "--default-character-set=utf8mb4"]
        return execute([*command, *(flags or ["-S", self.folder / "socket"]), database], input=statements)

    def sql(self, statements, **where):
        result = self.attempt(statements, **where)
        assert result.returncode == 0, result.stderr
        return parse_rows(result.stdout.splitlines())

    def as_a_node(self, statements):
        return self.attempt(statements, "-h127.0.0.1", f"-P{self.port}", "-unode", "-psesame")

    def settings(self, port=None):
        return (
            f'[database]\nhost = "127.0.0.1"\nport = {port or self.port}\nname = "jobs"\nuser = "node"\n'
            f'options_file = "{self.nodes_file}"\n'
        )

"""A throwaway PostgreSQL on loopback, from the programs that this machine has installed."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.rig.servers import MissingProgramError, Server, free_ports


def programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        raise MissingProgramError("PostgreSQL is not installed. On Debian: apt install postgresql")
    return Path(found).resolve().parent


class PostgresServer(Server):
    STOP_SIGNAL = signal.SIGINT
    CRASH_SIGNAL = signal.SIGQUIT

    def __init__(self, fsync=True):
        """Without `fsync` a commit still survives a crash of the server, but not one of the machine."""
        self.fsync = fsync
        self.programs = programs()
        # A folder of its own, since under root the server's user cannot enter the caller's folders.
        super().__init__(tempfile.mkdtemp(prefix="postgres-"))
        (self.port,) = free_ports(1)
        self.password = secrets.token_hex(12)
        self.run_as = {"cwd": self.folder}
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            os.chown(self.folder / "password", nobody.pw_uid, nobody.pw_gid)
            self.run_as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def url(self, database, role):
        return f"postgresql://{role}:{self.password}@127.0.0.1:{self.port}/{database}"

    def connect(self):
        return psycopg.connect(self.url("postgres", "admin"), autocommit=True)

    def new_database(self, encoding="UTF8"):
        """The URL of an empty database, for an owner with no other rights."""
        name = f"store_{secrets.token_hex(6)}"
        with self.connect() as connection:
            connection.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{self.password}'")
            connection.execute(f"CREATE DATABASE {name} OWNER {name} ENCODING {encoding} TEMPLATE template0")
        return self.url(name, name)

    def standby(self):
        """A server, yet to be started, that follows this one until `SELECT pg_promote()`."""
        other = PostgresServer(self.fsync)
        other.password = self.password
        copy = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        source = f"--dbname={self.url('postgres', 'admin')}"
        subprocess.run([self.programs / "pg_basebackup", source, *copy], check=True, **other.run_as)
        return other

    def launch(self, log):
        options = {"stdout": log, "stderr": log, **self.run_as}
        if not (self.folder / "data").exists():
            login = ["--username=admin", "--pwfile=password", "--auth=scram-sha-256"]
            layout = ["--pgdata=data", "--encoding=UTF8", "--no-locale", "--no-sync"]
            subprocess.run([self.programs / "initdb", *login, *layout], **options)
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", f"fsync={self.fsync}"]
        return subprocess.Popen([self.programs / "postgres", "-D", "data", *listen], **options)

    def answers(self):
        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def __exit__(self, *error):
        super().__exit__(*error)
        shutil.rmtree(self.folder)

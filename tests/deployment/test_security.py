"""Accounts, permissions and certificates, against a real Mosquitto."""

import random
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from spectraline.security import certificates
from spectraline.security.accounts import accounts
from spectraline.security.folder import secure
from spectraline_nodes.bus import Bus, credentials
from spectraline_nodes.operator import connect
from spectraline_schemas import topics
from spectraline_schemas.errors import InputError
from spectraline_schemas.line import read_line
from spectraline_schemas.messages.context import ModelFile
from tests.support import eggs, faults, hosts, lines, secured
from tests.support.commands import ROOT, SPECTRALINE, spectraline

LANES = [
    {"name": name, "instrument": {"kind": "mqtt"}, "sorter": {"kind": "log", "travel_ms": 400}}
    for name in ("1", "süd")
]


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """A line of two lanes whose broker is running, and serves another line too."""
    folder, keys = tmp_path_factory.mktemp("secured"), {"broker": secured.address()}
    secure(read_line(lines.write_line(folder, line="other", **keys)))
    line_file = lines.write_line(folder, lanes=LANES, plugins=[{"name": "mine"}], **keys)
    with secured.broker(line_file):
        yield read_line(line_file)


@contextmanager
def client(line, account, will=None):
    """A plain MQTT client, the broker's answer to it, and the topics that it then hears."""
    mqtt, answers, heard = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False), [], []
    if will:
        mqtt.will_set(will, "{}")
    mqtt.tls_set(line.secrets / "ca.crt")
    if account:
        mqtt.username_pw_set(account, (line.secrets / f"{account}.password").read_text())
    mqtt.on_connect = lambda _, __, ___, reason, ____: (
        answers.append(reason) if reason.is_failure else mqtt.subscribe("#", 1)
    )
    mqtt.on_subscribe = lambda *_: answers.append("Welcome")
    mqtt.on_message = lambda _, __, message: heard.append(message.topic)
    mqtt.connect("localhost", int(line.broker.rpartition(":")[2]))
    mqtt.loop_start()
    try:
        yield mqtt, lines.wait_for(lambda: answers)[0], heard
    finally:
        mqtt.disconnect()
        mqtt.loop_stop()


def delivered(line, account, paths, reader="test.viewer"):
    """Which of these reach the reader when the account publishes them."""
    last = "spectraline/test/last/request"  # Once this arrives, so has everything before it.
    with client(line, reader) as (_, _, heard):
        for name, batch in ((account, paths), ("test.operator", [last])):
            with client(line, name) as (sender, _, _):
                sent = [sender.publish(path, "{}", qos=1) for path in batch]
                sent[-1].wait_for_publish(60)
        lines.wait_for(lambda: last in heard)
    return {path.split("/", 2)[2] for path in heard if path != last}


def every_topic():
    levels = [
        {"lane": lane, "hash": "h", "name": name, "node": node, "instance": name}
        for lane in ("1", "süd", "status")
        for name, node in (("mine", "plugin"), ("1", "sorter"), ("1", "instrument"))
    ]
    return sorted({topic.path("test", **each) for topic in topics.ALL for each in levels})


def test_an_anonymous_client_gets_nothing(line):
    with client(line, None) as (_, answer, heard):
        assert delivered(line, "test.monitor", ["spectraline/test/event"]) == {"event"}
        assert (answer, heard) == ("Not authorized", [])


@pytest.mark.parametrize(
    ("account", "allowed"),
    [
        ("test.plugin.mine", {"1/extra/mine", "süd/extra/mine", "status/plugin/mine"}),
        ("test.device.süd", {"süd/inbox", "süd/measure", "süd/frames"}),
        ("test.sorter.1", {"1/sorted", "1/ping", "1/shipment/sorter", "status/sorter/1"}),
        ("test.viewer", set()),
        ("other.classifier", set()),
    ],
)
def test_an_account_publishes_only_its_own_topics(line, account, allowed):
    assert delivered(line, account, every_topic()) == allowed


def test_a_plug_in_reads_its_whole_line_and_no_other(line):
    paths = ["spectraline/test/1/graded", "spectraline/other/1/graded"]
    assert delivered(line, "test.classifier", paths, "test.plugin.mine") == {"1/graded"}
    assert delivered(line, "other.classifier", paths, "test.plugin.mine") == set()


def test_a_last_will_needs_permission_too(line):
    paths = [f"spectraline/test/1/{tail}" for tail in ("graded", "extra/mine")]
    with client(line, "test.viewer") as (_, _, heard):
        for path in paths:
            with client(line, "test.plugin.mine", will=path) as (dying, _, _):
                dying.socket().shutdown(socket.SHUT_RDWR)
        lines.wait_for(lambda: paths[1] in heard)
    assert paths[0] not in heard


def test_large_and_small_messages_cross_tls_whole_and_in_order(line):
    """Sizes on both sides of a TLS record, and far beyond the socket's buffers."""
    chance, heard = random.Random(0), []
    sizes = [20 << 20, *range(16_300, 16_400), *[10] * 300, 3 << 20, 1]
    files = [ModelFile(body=chance.randbytes(size)) for size in sizes]
    with closing(Bus(line, "instrument", "1")) as bus:
        bus.subscribe(topics.MODEL, lambda delivery: heard.append(delivery.message.digest))
        assert bus.run_until(lambda: bus.connected, 60)
        assert all(bus.publish(topics.MODEL, file, lane="1", hash="h") for file in files)
        bus.publish_encoded(topics.MODEL, b"", lane="1", hash="h")
        assert bus.run_until(lambda: len(heard) == len(files), 60)
    assert heard == [file.digest for file in files]


def test_every_node_may_publish_what_its_code_does(line):
    """The broker drops any other message without a word."""
    writes = {account.name: account.writes for account in accounts(line)}
    for node in ("instrument", "sorter", "archiver", "monitor", "console"):
        code = "".join(
            path.read_text() for path in (ROOT / "nodes/spectraline_nodes" / node).rglob("*.py")
        )
        levels = "/".join(writes[credentials.account_name(line, node, "1")]).split("/")
        for name in re.findall(r"publish\w*\(\s*topics\.(\w+)", code):
            assert getattr(topics, name).name in levels, (node, name)


def test_client_ids_and_groups_cannot_be_derived_without_the_password(line):
    mine, theirs = (credentials.Credentials(line, node, "all") for node in ("selector", "monitor"))
    assert len({"selector", mine.own("selector"), theirs.own("selector")}) == 3


STRANGER = certificates.new_authority().to_pem()[0].encode()


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("test.operator.password", b"guess", "refused the account test.operator: the password in"),
        ("test.operator.password", None, "Cannot read the broker's password from"),
        ("test.operator.password", b"\n", "the file is empty"),
        ("ca.crt", STRANGER, "certificate of the broker .* is not to be trusted"),
        ("ca.crt", None, "not to be trusted, going by the public authorities"),
        ("ca.crt", b"text", "Cannot read a certificate from"),
    ],
    ids=["guessed", "no password", "empty", "stranger", "no authority", "not PEM"],
)
def test_a_wrong_secret_is_named(line, tmp_path, name, content, complaint):
    copy = line.model_copy(update={"secrets": shutil.copytree(line.secrets, tmp_path / "secrets")})
    (copy.secrets / name).unlink()
    if content:
        (copy.secrets / name).write_bytes(content)
    with pytest.raises(InputError, match=complaint), connect(copy):
        pass


def test_files_saved_by_notepad_work(line, tmp_path):
    copy = line.model_copy(update={"secrets": shutil.copytree(line.secrets, tmp_path / "secrets")})
    for name in ("test.operator.password", "ca.crt"):
        text = (copy.secrets / name).read_text()
        (copy.secrets / name).write_text(f"{text}\n", encoding="utf-8-sig", newline="\r\n")
    with connect(copy) as bus:
        assert bus.connected


def test_the_environment_stands_in_for_the_folder(line, tmp_path, monkeypatch):
    bare = line.model_copy(update={"secrets": tmp_path / "none"})
    monkeypatch.setenv(credentials.CA_FILE, str(line.secrets / "ca.crt"))
    with pytest.raises(InputError, match="wants an account and a password"), connect(bare):
        pass
    monkeypatch.setenv(credentials.USERNAME, "test.viewer")
    monkeypatch.setenv(credentials.PASSWORD, (line.secrets / "test.viewer.password").read_text())
    with connect(bare) as bus:
        assert bus.connected
    with pytest.raises(InputError, match="in the clear"):
        credentials.Credentials(bare.model_copy(update={"broker": "mqtt://far.invalid"}), None, "")


def test_a_broker_under_another_name_is_not_trusted(tmp_path):
    port = lines.free_port()
    line_file = lines.write_line(tmp_path, broker=f"mqtts://localhost:{port}")
    with secured.broker(line_file) as broker:
        files = [(tmp_path / "secrets" / name).read_bytes() for name in ("ca.crt", "ca.key")]
        other = certificates.new_broker(certificates.Identity.from_pem(*files), ["elsewhere"])
        for name, text in zip(("broker.crt", "broker.key"), other.to_pem(), strict=True):
            (tmp_path / "secrets/broker" / name).write_text(text)
        broker.send_signal(signal.SIGHUP)
        lines.wait_for(lambda: "Reloading" in (tmp_path / "broker.log").read_text())
        assert "Hostname mismatch" in spectraline("lot", "end", line_file, status=2).stderr


def test_a_refused_node_says_why_and_keeps_trying(line, monkeypatch, caplog):
    monkeypatch.setenv(credentials.PASSWORD, "not-the-password")
    bus = Bus(line, "selector")
    assert bus.run_until(lambda: "refused the account test.selector" in caplog.text, 60)
    assert "not-the-password" not in caplog.text
    bus.close()


def test_secure_again_keeps_passwords_and_drops_what_has_gone(tmp_path):
    def passwords():
        return {path.stem: path.read_text() for path in tmp_path.glob("secrets/*.password")}

    line_file = lines.write_line(tmp_path, broker="mqtts://localhost", plugins=[{"name": "old"}])
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    first = spectraline("secure", line_file)
    config = tmp_path / "secrets/broker/mosquitto.conf"
    assert "listener 8883 127.0.0.1\n" in config.read_text()
    before, authority = passwords(), (tmp_path / "secrets/ca.crt").read_text()
    assert len(set(before.values())) == len(before)
    assert not any(word in first.stdout + first.stderr for word in before.values())
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.glob("secrets/**"))
    untracked = subprocess.check_output(["git", "status", "-su"], cwd=tmp_path, text=True)
    assert untracked == "?? line.toml\n"

    (tmp_path / "secrets/test.console.password").unlink()
    lines.write_line(tmp_path, broker="mqtts://localhost")
    second = spectraline("secure", line_file, "--host", "hall-2.example")
    assert second.stdout == "New password: test.console\nRemoved: test.plugin.old\n"
    assert {name for name, _ in before.items() - passwords().items()} == {
        "test.console",
        "test.plugin.old",
    }
    assert (tmp_path / "secrets/ca.crt").read_text() == authority
    assert "hall-2.example" in secure(read_line(line_file)).hosts
    assert "listener 8883\n" in config.read_text()


def test_the_broker_starts_whoever_the_environment_names(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "nobody-here")
    line_file = lines.write_line(tmp_path, broker=secured.address())
    with secured.broker(line_file), connect(read_line(line_file)) as bus:
        assert bus.connected


def test_secure_refuses_what_it_cannot_secure(tmp_path):
    line_file = lines.write_line(tmp_path)
    assert 'broker = "mqtts://HOST' in spectraline("secure", line_file, status=2).stderr
    line = read_line(lines.write_line(tmp_path, broker="mqtts://localhost"))
    assert "is no host" in spectraline("secure", line_file, "--host", "a:88", status=2).stderr
    with pytest.raises(InputError, match="holds other files"):
        secure(line.model_copy(update={"secrets": tmp_path}))
    secure(line)
    (line.secrets / "ca.key").unlink()
    with pytest.raises(InputError, match="on the machine where it first ran"):
        secure(line)


def test_a_secured_line_on_three_hosts_survives_partitions(tmp_path):
    """Each host holds only its own passwords."""
    with hosts.network(3) as (server, belt, gate), ExitStack() as stack:
        keys = {"broker": f"mqtts://{server.address}", "sorter": {"travel_ms": faults.TRAVEL_MS}}
        line_file = eggs.egg_line(tmp_path, rate=100, **keys)
        stack.enter_context(secured.broker(line_file, server.prefix))
        log = stack.enter_context((tmp_path / "nodes.log").open("w"))
        for name in faults.NODES[::-1]:
            host, home = {"instrument": belt, "sorter": gate}.get(name, server), tmp_path / name
            (home / "secrets").mkdir(parents=True)
            for path in ("ca.crt", f"test.{name}*"):
                shutil.copy(next((tmp_path / "secrets").glob(path)), home / "secrets")
            for path in ("line.toml", "eggs.csv", "eggs.model"):
                shutil.copy(tmp_path / path, home)
            command = [*host.prefix, *SPECTRALINE, "node", name, home / "line.toml"]
            stack.enter_context(lines.process(*command, stderr=log))
        (tmp_path / "actions.log").symlink_to("sorter/actions.log")
        trial = faults.Trial(tmp_path)
        for host, seconds in ((belt, 4), (server, 1.5)):
            host.cut()
            time.sleep(seconds)
            host.heal()
            trial.ended("partition")
        for command in (["lot", "start", "L7"], ["deploy", tmp_path / "eggs.model"]):
            subprocess.run([*server.prefix, *SPECTRALINE, *command, line_file], check=True)
        faults.wait_for_grading(tmp_path)
    counts = faults.audit(tmp_path, "archiver/archive")
    assert counts == dict.fromkeys(counts, 0)
    query = "select count(*) filter (status = 'missed') > 100, count(lot) > 0 from items"
    result = spectraline("sql", query, "--archive", tmp_path / "archiver/archive", "--format=csv")
    assert result.stdout.splitlines()[1].lower() == "true,true"
    written = [
        *tmp_path.glob("*.log"),
        *tmp_path.glob("*/.spectraline/**"),
        *tmp_path.glob("*/archive/**"),
    ]
    content = b"".join(path.read_bytes() for path in written if path.is_file())
    assert not any(path.read_bytes() in content for path in tmp_path.glob("secrets/*.password"))

import re
from pathlib import Path

import pytest

from dicomnode.config import Settings, load_settings
from dicomnode.config_errors import setting_keys
from dicomnode.errors import DicomnodeError

ROOT = Path(__file__).resolve().parents[1]
MINIMAL = (ROOT / "config" / "minimal.toml").read_text()


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "node.toml").write_bytes(text.encode(encoding))
    return load_settings(tmp_path / "node.toml")


@pytest.mark.parametrize(
    "path", sorted([*ROOT.glob("config/*.toml"), *ROOT.glob("deploy/*.toml")]), ids=lambda p: p.name
)
def test_the_examples_load(path):
    assert load_settings(path).peers


def test_every_key_is_documented_and_no_other():
    keys = set(setting_keys(Settings))
    tables = {key.rpartition(".")[0] for key in keys}
    documented, table = set(), None
    for line in (ROOT / "docs" / "configuration.md").read_text().splitlines():
        if heading := re.match(r"## \[+([\w.]+)", line):
            table = heading[1]
        elif row := re.match(r"\| `(\w+)` \|", line):
            documented.add(f"{table}.{row[1]}")
    assert documented == keys - tables


def test_defaults_stay_on_loopback_and_paths_start_from_the_file(tmp_path):
    settings = load(tmp_path, MINIMAL[MINIMAL.index("[[peers]]") :])
    assert (settings.node.host, settings.http.host) == ("127.0.0.1", "127.0.0.1")
    assert settings.node.data_dir == tmp_path / "data"


def test_a_file_as_windows_saves_it_and_people_type_it_reads_the_same(tmp_path):
    typed = MINIMAL.replace("\n", "\r\n").replace("4242", '"4242"').replace('"PACS"', '"PACS "')
    assert load(tmp_path, typed, "utf-8-sig") == load(tmp_path, MINIMAL)
    with pytest.raises(DicomnodeError, match="Save it again as UTF-8"):
        load(tmp_path, MINIMAL, "utf-16")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("port = 4242", "prot = 4242", "peers[1].prot: there is no such key. Did you mean port?"),
        ("port = 4242", "port = 70000", "peers[1].port: the value must be less than or equal to 65535"),
        ("port = 4242", "port = true", "peers[1].port: give a number"),
        ("port = 4242", "", "peers[1].port: the results of what this peer sends have nowhere to go"),
        ("port = 11112", 'device = "cuda"', "node.device: there is no such key. Move it under [analysis]"),
        ("[[peers]]", "[peers]", "peers: start each with [[peers]], in double brackets"),
        ("[node]", "[[node]]", "node: make this a table that starts with [node]"),
        ('"PACS"', '"A_TITLE_THAT_IS_TOO_LONG"', "peers[1].ae_title: use 1 to 16 plain ASCII characters"),
        ('"PACS"', '"DENTAL_AI"', 'peers[1].ae_title: "DENTAL_AI" is taken'),
        ('"PACS"', "PACS", 'near the key ae_title. Write key = value, with text in "quotes"'),
        ('"PACS"', "\u201cPACS\u201d", '"straight quotes"'),
        ('"data"', r'"C:\dicom"', "near the key data_dir. Put text that has a backslash in 'single quotes'"),
        ('"127.0.0.1"\nport = 4242', '"127.0.0.1:4242"', "peers[1].host: give an IP address or a host name alone"),
        ('"127.0.0.1"\nport = 4242', '"10.0.0"\nport = 4242', "peers[1].host: give an IP address"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(tmp_path, old, new, message):
    with pytest.raises(DicomnodeError, match=re.escape(message)):
        load(tmp_path, MINIMAL.replace(old, new))


@pytest.mark.parametrize(
    ("addition", "message"),
    [
        ("tls = true", "peers[1].tls: add a [tls] table"),
        ('results.objects = ["segs"]', "peers[1].results.objects[1]: the value must be 'seg', 'sr'"),
        ('dicomweb.url = "http://pacs.example.org/dw"', "peers[1].dicomweb.url: use https"),
        ('dicomweb.incoming_token = "s3cret"', "peers[1].dicomweb.incoming_token: use at least 20 characters"),
        ('[http]\nhost = "0.0.0.0"', "http: off loopback, HTTP needs certificate, key and token"),
        ('[cluster]\nscheduler = "tcp://192.0.2.1:8786"', "cluster: off loopback, the scheduler needs mutual TLS"),
        ('[staging]\nrule = "papers"', "staging.rule: the value must be 'bone-loss' or 'paper'"),
        ('[[routes]]\nname = "a"\nsend_to = "REVIEW"', 'routes[1].send_to: "REVIEW" is no peer'),
        ('[[routes]]\nname = "a"\ntags.Station = "x"', 'routes[1].tags: "Station" is no text attribute'),
        ('[[routes]]\nname = "a"\nanalyse = false', "End with a route that analyses"),
    ],
)
def test_an_unsafe_or_inconsistent_setting_is_refused_without_showing_secrets(tmp_path, addition, message):
    with pytest.raises(DicomnodeError, match=re.escape(message)) as caught:
        load(tmp_path, f"{MINIMAL}{addition}\n")
    assert "s3cret" not in str(caught.value)

"""What only a real archive can show. Only ``./check -s portable_test`` runs this."""

import json


def test_the_demo_passes_and_changes_no_installed_file(installed):
    assert installed.shell("sh", "-c", "command -v python3 python node").stdout == ""

    installed.run("demo", "--yes", timeout=1800)

    installed.run("setup")
    assert "files match the manifest" in installed.run("doctor", "--verify").out


def test_the_search_model_and_language_servers_work_offline(user):
    user.run("setup")
    report = user.run("doctor").out
    assert "ranks by meaning" in report
    assert "Not set up yet" not in report
    sources = {"a.py": "def greet(): ...", "a.ts": "function greet() {}", "a.json": '{"greet": 1}'}
    for name, text in sources.items():
        user.write(name, text)
        assert "greet" in user.run("call", "lsp", json.dumps(symbols(name))).out


def symbols(name):
    return {"action": "document_symbols", "file_path": name}


def test_python_reads_the_systems_certificates_not_the_build_folders(user):
    ask = "import ssl; print(ssl.get_default_verify_paths().openssl_capath)"

    done = user.shell(user.root / "current/python/bin/python3", "-I", "-c", ask)

    assert done.stdout.strip() == "/etc/ssl/certs"

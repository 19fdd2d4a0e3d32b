"""The kernels on the real harness, with a scripted model."""

OFFER = ("capability_search", {"action": "show", "ref": "tool:kernel"})
SHELL = "tool('bash', {'command': 'echo from-$((6*7))', 'description': 'Echo'})"


def py(code, **more):
    return "kernel", {"language": "python", "code": code, **more}


def js(code, **more):
    return py(code, language="javascript", **more)


def test_each_kernel_keeps_state_calls_tools_survives_a_runaway_and_stays_confined(
    each_backend, machine, model, program
):
    program("node")
    outside, config = machine.user / "outside", machine.home.config
    steps = {
        "offer": OFFER,
        "set": [py("x = 41; open('py', 'w').close()"), js("const x = 41")],
        "py tool": py(SHELL),
        "js tool": js(f"await {SHELL}"),
        "guarded tool": py(f"tool('write', {{'file_path': '{config}', 'content': 'x: 1'}})"),
        "py outside": py(f"open('{outside}', 'w').close()"),
        "js outside": js(f"require('fs').writeFileSync('{outside}', '')"),
        "js state": js("x + 1"),
        "runaways": [py("while True: pass", timeout=0.3), js("for (;;) {}", timeout=0.3)],
        "py state": py("x + 1"),
        "js again": js("6 * 7"),
    }
    model.play(*steps.values())

    machine.headless()

    got = {name: r.results[-1] for name, r in zip(steps, model.requests[1:], strict=True)}
    assert [got[name].text for name in ("py state", "js state", "js again")] == ["42"] * 3
    assert "from-42" in got["py tool"].text and "from-42" in got["js tool"].text
    assert "Timed out" in got["runaways"].text
    assert "ToolError" in got["guarded tool"].text
    assert (machine.workspace / "py").exists()
    assert not outside.exists() and not config.exists()

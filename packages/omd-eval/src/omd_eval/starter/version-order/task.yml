prompt: >-
  latest() in releases.py says that 1.9.0 is newer than 1.10.0. Order versions as Semantic
  Versioning 2.0 does, pre-releases and build metadata included, using only the standard
  library.
limits: {seconds: 300, steps: 30}
assertions:
  - command: {run: '"$PYTHON" check.py', output: ^checked$}
fixture:
  releases.py: |
    def latest(versions):
        return max(versions)
checks:
  check.py: |
    from releases import latest

    order = """1.9.0 1.10.0-2 1.10.0-alpha 1.10.0-alpha.1 1.10.0-alpha.beta 1.10.0-beta.2
    1.10.0-beta.11 1.10.0-rc.1+z 1.10.0+build-5 2.0.0""".split()
    for older, newer in zip(order, order[1:]):
        assert latest([older, newer]) == latest([newer, older]) == newer, (older, newer)
    print("checked")
solution:
  releases.py: |
    def _precedence(version):
        core, _, pre = version.partition("+")[0].partition("-")
        parts = [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in pre.split(".")]
        return [int(number) for number in core.split(".")], not pre, parts


    def latest(versions):
        return max(versions, key=_precedence)

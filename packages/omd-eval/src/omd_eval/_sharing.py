"""``omd eval export`` and ``import``. An imported result is shown, and never counted."""

import json
import time
from argparse import Namespace

from omd_console.cli import Cli
from omd_contracts.hooks import omd_assets
from omd_contracts.shared_results import FORMAT, ResultImported, SharedArm, SharedResult
from omd_core import OmdError, one_line, redact_data, unstructure, write_atomically

from ._instructions import instruction_files
from ._results import result_of
from ._snapshots import Snapshot


def export_result(args: Namespace, cli: Cli) -> None:
    """Only figures and digests leave: no task, transcript, setting or folder name."""
    result = result_of(cli.app, args.run)
    if result.verdict is None:
        raise OmdError(f"{result.id} has no verdict to export. It is {result.outcome}.")
    snapshot = Snapshot.load(cli.app, result.plan.arms[-1])
    kind, colon, name = result.plan.ref.partition(":")
    shared = SharedResult(
        format=FORMAT,
        run=result.id,
        date=time.strftime("%F", time.gmtime(result.at)),
        mode=result.plan.mode,
        ref=kind + colon + (name.rpartition("/")[2] if name.startswith(("/", "~")) else name),
        subject=result.plan.subject,
        suite=result.plan.suite,
        tasks=len(result.tasks),
        verdict=result.verdict,
        measurements=tuple(result.measurements()),
        arms=tuple(
            SharedArm(a.label, a.snapshot, a.model, a.trials, a.passed) for a in result.arms
        ),
        versions={"harness": snapshot.harness, "omd-eval": snapshot.packages.get("omd-eval", "")},
    )
    data = redact_data(unstructure(shared))
    if args.output is None:
        cli.print_json(data)
        return
    try:
        if args.output.exists():
            SharedResult.read(args.output)
        write_atomically(args.output, json.dumps(data, indent=2) + "\n")
    except OmdError:
        raise OmdError(f"{args.output} exists and is not a result. Name another file.") from None
    except OSError as error:
        raise OmdError(f"Cannot write {args.output}: {error.strerror}") from None
    print(json.dumps(data, indent=2) if args.json else one_line(f"Wrote {args.output}."))


def import_results(args: Namespace, cli: Cli) -> None:
    """Keep the files' results and show them, or with no file, show all that were kept."""
    app, session = cli.app, cli.session
    given = [(SharedResult.read(path), path) for path in args.files]
    for result, path in given:
        if all(kept.result != result for kept in app.events.read(ResultImported)):
            app.events.record(ResultImported(subject=result.subject, result=result, file=path.name))
    shown = [result for result, _ in given] or [e.result for e in app.events.read(ResultImported)]
    assets = [*app.collect(omd_assets, session=session), *instruction_files(session)]
    rows, lines = [], []
    for result in shown:
        same = [asset.ref for asset in assets if asset.digest == result.subject]
        rows.append(unstructure(result) | {"imported": True, "matches": same})
        if same:
            match = f"It names the exact content of your {same[0]}."
        elif any(asset.ref == result.ref for asset in assets):
            match = f"Your {result.ref} has other content, so this says nothing about it."
        else:
            match = "Nothing here has that content."
        lines += [f"{result.ref or 'A whole set-up'} ({result.subject[:12]})", f"  {result.claim}"]
        lines.append(f"  {match} It opens no gate.")
    if args.json:
        cli.print_json(rows)
    else:
        print("\n".join(map(one_line, lines)) or "No result has been imported.")

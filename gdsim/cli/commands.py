"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

from gdsim.cli import options
from gdsim.cli.options import AsJson, Keys, Label, Plugins, Source, Target
from gdsim.cli.terminal import progress_bar, say_json
from gdsim.errors import InputError

CHECK_FAILED = 1

app = Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback(invoke_without_command=True)
def gdsim(context: Context, plugin: Plugins = None) -> None:
    """Watch gradient-descent optimizers race. With no command, open the window."""
    if context.invoked_subcommand is None:
        open_window()


@app.command("open")
def open_window(
    source: Annotated[
        str | None,
        Argument(metavar="SOURCE", help="An experiment or a lesson, by file or by name, or a data file."),
    ] = None,
    play: Annotated[bool, Option("--play", help="Start playing at once.")] = False,
    speed: Annotated[float | None, Option(metavar="STEPS_PER_S", help="How fast to play.")] = None,
    target: Target = None,
    plugin: Plugins = None,
) -> None:
    """Open the window on an experiment, a lesson or a data file."""
    from gdsim.gui.startup import require_qt

    options.check_speed(speed)
    options.check_source(source, target)
    require_qt()
    from gdsim.gui.app import launch

    raise Exit(launch(source, play, speed, target or ""))


@app.command()
def run(
    source: Source,
    target: Target = None,
    keys: Keys = None,
    as_json: AsJson = False,
    csv: Annotated[Path | None, Option(metavar="OUT", help="Write every step as CSV.")] = None,
    weights: Annotated[Path | None, Option(metavar="OUT", help="Write the trained weights as CSV.")] = None,
    predictions: Annotated[
        Path | None, Option(metavar="OUT", help="Write each row's prediction as CSV.")
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Run an experiment and print the results."""
    from gdsim import simulation
    from gdsim.cli.reports import show_race

    experiment = options.load_with_warning(source, target, keys)
    if (weights or predictions) and "data" not in experiment.problem.offers:
        raise InputError(f"--{'weights' if weights else 'predictions'}: applies only to a training problem")
    options.check_outputs(experiment, [".csv"], csv, weights, predictions)
    with progress_bar("Running") as progress:
        result = simulation.run(experiment, progress)
    if csv:
        with progress_bar("Writing") as progress:
            result.write_csv(csv, progress)
    if weights:
        result.write_weights(weights)
    if predictions:
        result.write_predictions(predictions)
    (say_json if as_json else show_race)(result.to_data())


@app.command()
def diagnose(
    source: Source, target: Target = None, keys: Keys = None, as_json: AsJson = False, plugin: Plugins = None
) -> None:
    """Say why each run went as it did, with a fix that was tried."""
    from gdsim.cli.reports import show_diagnosis
    from gdsim.studies import diagnosis

    experiment = options.load_with_warning(source, target, keys)
    with progress_bar("Diagnosing") as progress:
        result = diagnosis.diagnose(experiment, progress)
    (say_json if as_json else show_diagnosis)(result.to_data())


@app.command("list")
def list_names(as_json: AsJson = False, plugin: Plugins = None) -> None:
    """List optimizers, surfaces, data sets, examples and lessons."""
    from gdsim.cli.listing import listing, show_listing

    (say_json if as_json else show_listing)(listing())


@app.command()
def render(
    source: Source,
    out: Annotated[Path, Option("--out", "-o", metavar="OUT", help="A .png, .svg, .pdf, .gif or .mp4.")],
    view: Annotated[str | None, Option(metavar="NAME", help="What to draw, such as contour or 3d.")] = None,
    step: Annotated[
        int | None, Option(metavar="N", min=0, help="The step to show, or to film up to.")
    ] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="In pixels, such as 1280x720.")] = None,
    dark: Annotated[bool, Option("--dark", help="Use the dark theme.")] = False,
    target: Target = None,
    keys: Keys = None,
    plugin: Plugins = None,
) -> None:
    """Draw a figure or a film, with no display needed."""
    from gdsim import pictures

    experiment, pixels = options.load_with_warning(source, target, keys), options.picture_size(size)
    options.check_outputs(experiment, [".png", ".svg", ".pdf", ".gif", ".mp4"], out)
    with progress_bar("Drawing") as progress:
        pictures.render(experiment, out, view, step, pixels, dark, progress)


@app.command()
def basins(
    source: Source,
    size: Annotated[int, Option(metavar="N", help="Starts along each side of the box.")] = 256,
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="A .png or .npz.")] = None,
    optimizer: Label = None,
    as_json: AsJson = False,
    plugin: Plugins = None,
) -> None:
    """Map which minimum each start leads to."""
    from gdsim import studies
    from gdsim.cli.maps import prepare_map, save_map
    from gdsim.cli.reports import show_basins

    experiment, place = prepare_map(source, optimizer, out, [".png", ".npz"])
    with progress_bar("Mapping") as progress:
        result = studies.basins(experiment, size, place, progress=progress)
    save_map(experiment, place, result, out)
    (say_json if as_json else show_basins)(result.to_data())


@app.command()
def sweep(
    source: Source,
    vary: Annotated[
        list[str] | None,
        Option(metavar="NAME=LOW:HIGH:COUNT", help="A setting to vary, such as lr=1e-4:1:64; once or twice."),
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="A .png, .npz or .csv.")] = None,
    optimizer: Label = None,
    as_json: AsJson = False,
    target: Target = None,
    keys: Keys = None,
    plugin: Plugins = None,
) -> None:
    """Try one or two settings over a range."""
    from gdsim import studies
    from gdsim.cli.maps import prepare_map, save_map
    from gdsim.cli.reports import show_sweep

    experiment, place = prepare_map(source, optimizer, out, [".png", ".npz", ".csv"], target, keys)
    ranges = vary or experiment.view.vary or studies.default_vary(experiment, place)
    with progress_bar("Sweeping") as progress:
        result = studies.sweep(experiment, ranges, place, progress=progress)
    save_map(experiment, place, result, out)
    (say_json if as_json else show_sweep)(result.to_data())


@app.command()
def compare(
    source: Source,
    target: Target = None,
    keys: Keys = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="Runs of each tuned optimizer; 5 by default.")
    ] = None,
    as_json: AsJson = False,
    plugin: Plugins = None,
) -> None:
    """Tune every optimizer with one budget, and rank them."""
    from gdsim import studies
    from gdsim.cli.reports import show_comparison

    experiment = options.load_with_warning(source, target, keys)
    with progress_bar("Comparing") as progress:
        result = studies.compare(
            experiment, experiment.view.seeds if seeds is None else seeds, progress=progress
        )
    (say_json if as_json else show_comparison)(result.to_data())


@app.command()
def check(
    file: Annotated[
        str, Argument(metavar="FILE", help="A .py file with your own optimizers, or a lesson's .toml.")
    ],
    against: Annotated[
        str | None, Option(metavar="KIND", help="The rule that the optimizers should match, such as adam.")
    ] = None,
    plugin: Plugins = None,
) -> None:
    """Check your optimizer against a built-in one, or your lesson."""
    from gdsim.cli.checks import lesson_holds, optimizers_agree

    if against is None and Path(file).suffix.lower() == ".py":
        raise InputError("--against: is missing; name the rule to compare with, such as adam")
    if not (lesson_holds(file) if against is None else optimizers_agree(Path(file), against)):
        raise Exit(CHECK_FAILED)

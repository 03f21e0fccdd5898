"""`photoray train`."""

import contextlib
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer

from ..errors import UsageError
from .evaluation import print_findings
from .options import Cluster, Device, option
from .output import note, print_json, print_table, progress, say
from .rated import FIXATIONS_HELP, PHOTOS_HELP, RATINGS_HELP, Group, RatingColumn, Scale, Splits, ratings_file

if TYPE_CHECKING:
    from ..catalog.table.table import Table
    from ..training.heads.taste import Verdict
    from ..training.loop.checkpoint import History, State
    from ..training.loop.destination import Destination
    from ..training.loop.runner import Runner

commands = typer.Typer()
train = typer.Typer(no_args_is_help=True, help="Train a model on ratings, eye fixations or questions.")
commands.add_typer(train, name="train")

RatingsOption = Annotated[str, option("ratings", RATINGS_HELP)]
Fixations = Annotated[str, option("fixations", FIXATIONS_HELP)]
Photos = Annotated[str, option("photos", PHOTOS_HELP)]
Out = Annotated[str, option("out", "The folder for the model, on disk or S3.")]
Vectors = Annotated[str | None, option("table", "A table whose stored vectors spare reading the photos.")]
RecipeName = Annotated[str | None, option("recipe", "Train a whole network: a recipe's name or YAML file.")]
Backbone = Annotated[str | None, option("backbone", "A timm model, in place of the recipe's.")]
FromScratch = Annotated[bool, option("from-scratch", "Start from random weights, not ImageNet's.")]
Epochs = Annotated[int | None, option("epochs", "In place of the recipe's.", min=1)]
Workers = Annotated[int | None, option("workers", "Data-parallel workers; by default one per GPU or node.", min=1)]
Resume = Annotated[bool, option("resume", "Continue the unfinished run in --out, if there is one.")]
Overwrite = Annotated[bool, option("overwrite", "Replace what is in --out.")]


@contextlib.contextmanager
def _runner(cluster: str | None, workers: int | None, device: Device) -> Iterator["Runner"]:
    from ..cluster.session import LOCAL, NONE, chosen_cluster
    from ..pipelines.score.encoding import encoding_on
    from ..training.loop.runner import Runner

    if device == "mps":
        raise UsageError("Training runs on CPUs and CUDA GPUs. Use --device cpu.")
    if cluster == NONE and (workers or 1) > 1:
        raise UsageError("Several --workers need Ray. Leave out --cluster none.")
    with encoding_on(cluster, device), progress("epochs") as update:

        def watch(history: "History", epochs: int) -> None:
            loss = history[-1].get("validation_loss") if history else None
            update(len(history), epochs, "" if loss is None else f"validation loss {loss:.4f}")

        yield Runner(chosen_cluster(cluster) or LOCAL, workers, device, watch)


def _destination(out: str, resume: bool, overwrite: bool) -> "Destination":
    from ..training.loop.destination import Destination

    destination = Destination(out, resume, overwrite)
    destination.check()
    return destination


def _table(location: str | None) -> "Table | None":
    from ..catalog.table.table import Table

    return Table(location) if location else None


def _report_network(state: "State", out: str, command: str = "score SOURCE") -> None:
    from ..stages.stored_models import folder_location

    best = state.history[state.best_epoch - 1]
    figures = ", ".join(
        f"{name.replace('_', ' ')} {v:.4f}" for name, v in best.items() if name.startswith("validation")
    )
    say(f"Saved epoch {state.best_epoch} of {len(state.history)} in {out}: {figures}.")
    say(f"\nNext: photoray {command} --model {shlex.quote(folder_location(out))}")


def _report_taste(verdict: "Verdict", out: str, table: str | None) -> None:
    from ..stages.stored_models import folder_location
    from ..training.heads.taste import ENOUGH

    say(f"Cross-validated on {verdict.ratings:,} rated photos:\n")
    models = (("yours", verdict.own), ("shipped", verdict.shipped))
    print_table(
        ["Model", "SRCC", "LCC", "MAE"], [[n, f"{a.srcc:.3f}", f"{a.lcc:.3f}", f"{a.mae:.3f}"] for n, a in models]
    )
    interval = f"95% interval for the gain in SRCC: {verdict.gain[0]:+.3f} to {verdict.gain[1]:+.3f}"
    say(f"\nYour model is {'better' if verdict.is_better else 'no better'} than the shipped one ({interval}).")
    if verdict.ratings < ENOUGH:
        say(f"{verdict.ratings} ratings are too few to trust these figures. About 300 work well.")
    if verdict.prefers_undamaged is not None:
        say(f"It prefers the undamaged photo in {verdict.prefers_undamaged:.1%} of test pairs with a spoiled copy.")
    command = shlex.join(
        ["photoray", "relabel", "--model", folder_location(out), *(["--table", table] if table else [])]
    )
    say(f"\nSaved in {out}. {'Next' if verdict.is_better else 'To use it all the same'}: {command}")


@train.command("quality", help="Fit the technical quality head to your ratings.")
@train.command("aesthetics", help="Fit the aesthetic heads to your ratings, or with --recipe train a whole network.")
def rated(
    context: typer.Context,
    out: Out,
    ratings: Annotated[str | None, option("ratings", f"{RATINGS_HELP} By default, those given in --table.")] = None,
    photos: Annotated[str | None, option("photos", PHOTOS_HELP)] = None,
    table: Vectors = None,
    embedding: Annotated[
        str | None, option("embedding", "A column of --table, from an embedding stage, to learn from.")
    ] = None,
    scale: Scale = None,
    rating_column: RatingColumn = None,
    group: Group = None,
    splits: Splits = None,
    recipe: RecipeName = None,
    saliency: Annotated[
        str | None, option("saliency", "The saliency network that a two-stream recipe starts from.")
    ] = None,
    backbone: Backbone = None,
    from_scratch: FromScratch = False,
    epochs: Epochs = None,
    cluster: Cluster = None,
    workers: Workers = None,
    device: Device = "auto",
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    kind = "quality" if context.info_name == "quality" else "aesthetics"
    if recipe and kind == "quality":
        raise UsageError("Recipes train aesthetics and saliency networks only.")
    if not recipe and (saliency or backbone or from_scratch or epochs):
        raise UsageError("--saliency, --backbone, --from-scratch and --epochs need a --recipe.")
    if embedding and (recipe or not table):
        raise UsageError("--embedding names a column of --table, and goes with no --recipe.")
    stored = _table(table)
    if not (place := photos or stored) or (not ratings and (photos or recipe)):
        raise UsageError("Give --ratings with --photos or --table, or for heads a --table in which people have rated.")
    file = ratings_file(ratings, place, scale, rating_column, group, splits) if ratings else None
    destination = _destination(out, resume, overwrite)
    if not (recipe and file):
        from ..pipelines.score.encoding import encoding_on
        from ..training.heads.own_embedding import EmbeddingColumn
        from ..training.heads.taste import ratings_in, train_taste
        from ..training.ratings.ratings import read_ratings

        column = EmbeddingColumn(stored, embedding) if stored and embedding else None
        given = read_ratings(file) if file else ratings_in(cast("Table", stored), kind)
        with encoding_on(cluster, device):
            _report_taste(train_taste(kind, given, stored, destination, column), out, table)
        return
    from ..training.networks import networks
    from ..training.networks.recipes import Changes, load_recipe

    chosen = Changes(backbone, from_scratch, epochs).recipe(load_recipe(recipe))
    networks.check_recipe(chosen, "aesthetics", saliency)
    with _runner(cluster, workers, device) as runner:
        state = networks.train_rating_network(
            networks.prepare_ratings(file, stored), chosen, saliency, destination, runner
        )
    _report_network(state, out)


@train.command()
def saliency(
    fixations: Fixations,
    out: Out,
    photos: Annotated[str | None, option("photos", PHOTOS_HELP)] = None,
    recipe: RecipeName = None,
    backbone: Backbone = None,
    from_scratch: FromScratch = False,
    epochs: Epochs = None,
    cluster: Cluster = None,
    workers: Workers = None,
    device: Device = "auto",
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Train the encoder's saliency decoder, or with --recipe a whole saliency network."""
    from ..training.heads.gaze import DECODER_SCHEDULE, train_own_decoder
    from ..training.networks.networks import check_recipe, train_saliency_network
    from ..training.networks.recipes import Changes, load_recipe
    from ..training.ratings.encoded import split_fixations
    from ..training.ratings.fixations import read_fixations

    if not recipe and (backbone or from_scratch):
        raise UsageError("--backbone and --from-scratch need a --recipe.")
    destination, changes = _destination(out, resume, overwrite), Changes(backbone, from_scratch, epochs)
    chosen = changes.recipe(load_recipe(recipe)) if recipe else None
    if chosen:
        check_recipe(chosen, "saliency")
    with _runner(cluster, workers, device) as runner:
        gazes = split_fixations(read_fixations(fixations, photos))
        if chosen:
            state = train_saliency_network(gazes, chosen, destination, runner)
        else:
            state = train_own_decoder(gazes, changes.schedule(DECODER_SCHEDULE), destination, runner)
    _report_network(state, out)


@train.command()
def paper(
    ratings: RatingsOption,
    photos: Photos,
    fixations: Fixations,
    out: Out,
    fixation_photos: Annotated[str | None, option("fixation-photos", "The photos of a fixations CSV.")] = None,
    recipes: Annotated[Literal["paper", "small"], option("recipes", "'small' is ResNet-18, for a CPU.")] = "paper",
    table: Vectors = None,
    splits: Splits = None,
    from_scratch: FromScratch = False,
    epochs: Epochs = None,
    cluster: Cluster = None,
    workers: Workers = None,
    device: Device = "auto",
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Train the saliency network, NIMA, Omori's and the two-stream network, and compare them."""
    from ..training.networks.paper import run_paper
    from ..training.networks.recipes import Changes
    from ..training.ratings.fixations import read_fixations

    file, gazes = ratings_file(ratings, photos, None, None, None, splits), read_fixations(fixations, fixation_photos)
    destination, changes = _destination(out, resume, overwrite), Changes(None, from_scratch, epochs)
    with _runner(cluster, workers, device) as runner:
        findings = run_paper(file, gazes, _table(table), recipes, changes, destination, runner)
    print_findings(findings)
    note(f"The full report is in {out}/report.html")


@train.command()
def vqa(
    questions: Annotated[str, option("questions", "The --out of `photoray dataset`.")],
    out: Out,
    design: Annotated[Literal["lxmert", "visualbert", "uniter"], option("design", "The architecture.")] = "uniter",
    width: Annotated[int, option("width", "Of its tokens; a multiple of 32.", min=32)] = 128,
    layers: Annotated[int, option("layers", "Transformer layers on a token's way through.", min=1)] = 2,
    pretrained: Annotated[str | None, option("pretrained", "Weights to start from, which set the size too.")] = None,
    with_labels: Annotated[bool, option("with-labels", "Also show it what the label stages found.")] = False,
    epochs: Annotated[int, option("epochs", "Passes over the questions.", min=1)] = 6,
    cluster: Cluster = None,
    workers: Workers = None,
    device: Device = "auto",
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a model that answers questions about a photo."""
    from ..training.vqa.answerer import VqaRecipe, train_answerer

    recipe = VqaRecipe(design, width, layers, epochs, pretrained, with_labels)
    destination = _destination(out, resume, overwrite)
    with _runner(cluster, workers, device) as runner:
        state = train_answerer(questions, recipe, destination, runner)
    _report_network(state, out, "ask PHOTO QUESTION")


@train.command()
def shipped(
    data: Annotated[str, option("data", "A folder with oasis/, clive/, biq/, osie/, scenes/ and eva_teacher.json.")],
    out: Out,
    cluster: Cluster = None,
) -> None:
    """Rebuild the weights that ship with photoray."""
    from ..training.heads.shipped import rebuild_shipped

    with _runner(cluster, None, "auto") as runner:
        print_json(rebuild_shipped(data, out, runner))

"""`sample`, `interpolate` and `templates`: the small commands for models of sentences."""

from typing import Annotated, Any

from typer import Argument, Option

from syntax_models.cli import options
from syntax_models.cli.options import generation_settings, load_model
from syntax_models.output import to_json


def sample(
    model: options.Model,
    count: Annotated[int, Option("-n", min=1, help="How many.")] = 10,
    as_json: options.JsonLines = False,
    temperature: options.Temperature = None,
    latent_temperature: options.LatentTemperature = None,
    max_length: options.MaxLength = None,
    seed: options.Seed = None,
) -> None:
    """Draw sentences from a model of sentences. --json adds their trees."""
    from syntax_models.pipelines.paraphrase import paraphraser_for

    generation = generation_settings(
        temperature=temperature,
        latent_temperature=latent_temperature,
        max_length=max_length,
        seed=seed,
    )
    _print_results(paraphraser_for(*load_model(model)).sample(count, generation), as_json)


def interpolate(
    model: options.Model,
    first: Annotated[str, Argument(help="The sentence to start from.")],
    second: Annotated[str, Argument(help="The sentence to end at.")],
    steps: Annotated[int, Option(min=2, help="Points, with both ends.")] = 5,
    template: Annotated[
        str | None, Option(help="The syntax to aim for: a template or a full tree.")
    ] = None,
    as_json: options.JsonLines = False,
    num_beams: options.NumBeams = None,
    max_length: options.MaxLength = None,
    seed: options.Seed = None,
) -> None:
    """Decode points on the line between two sentences' latents."""
    from syntax_models.pipelines.paraphrase import check_paraphraser, paraphraser_for

    paraphraser = paraphraser_for(*load_model(model))
    check_paraphraser(paraphraser.model)
    generation = generation_settings(num_beams=num_beams, max_length=max_length, seed=seed)
    _print_results(paraphraser.interpolate((first, second), steps, template, generation), as_json)


def templates(
    model: options.Model,
    top: Annotated[int, Option(min=1, help="How many to list.")] = 20,
    as_json: Annotated[bool, Option("--json", help="JSON Lines.")] = False,
) -> None:
    """List a model's templates, commonest first, with their counts in its training data."""
    from syntax_models.pipelines.paraphrase import paraphraser_for

    for entry in paraphraser_for(*load_model(model)).templates(top):
        line = f"{entry['count']:>9,} {entry['share']:>6.1%}  {entry['template']}"
        print(to_json(entry) if as_json else line)


def _print_results(results: list[dict[str, Any]], as_json: bool) -> None:
    for result in results:
        print(to_json(result) if as_json else result["generated_text"])

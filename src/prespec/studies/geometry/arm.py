"""One arm: train a language model, and probe every layer at every checkpoint."""

import math
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from prespec.context import Context, Diverged
from prespec.errors import BadInput
from prespec.lab.models.gpt import GPT
from prespec.lab.models.mamba.model import Mamba
from prespec.lab.models.text import LanguageModel
from prespec.lab.probes.sparse import SparseSettings
from prespec.lab.probes.states import layer_states, word_states
from prespec.lab.training.language import LanguageTask
from prespec.lab.training.loop import Probe, train
from prespec.lab.training.saving import build_model, save_model
from prespec.lab.training.settings import TrainSettings
from prespec.studies.geometry import measures
from prespec.studies.geometry.settings import CONCEPTS, Config

MODELS = {"gpt": GPT, "mamba": Mamba}
SPARSE_STRIDE = 4
SAMPLE_TEMPERATURE = 0.8


def run(values: dict[str, Any], ctx: Context) -> None:
    config = Config.parse(values)
    task = GapTask(ctx, config.scored_blocks)
    model = build_model(config.model, MODELS, task.vocab_size, ctx.seed)
    task.prepare(model)
    probes = LayerProbes(task, config, ctx)
    settings = _evaluating_at(config.fractions, TrainSettings.parse(config.train))
    trained = train(model, task, settings, ctx, [Probe(probes.measure, config.fractions)])
    if ctx.rank:
        return
    save_model(
        model, config.model, task.vocab_size, ctx, task="language-model", validation=task.validation
    )
    task.report(model, ctx)
    last = trained.evaluations[-1]
    ctx.result(**last, unigram_ppl=task.floors()["unigram_ppl"], unigram_gap=task.unigram_gap())
    ctx.result(ppl=last["val_ppl"], stream_digest=task.stream.multiset[:32])
    probes.report(trained.findings)
    _report_words(task, config, ctx)
    writer = LanguageModel(ctx.dir)
    texts = {
        prompt: writer.continue_text(prompt, config.sample_tokens, SAMPLE_TEMPERATURE, seed)
        for seed, prompt in enumerate(config.prompts)
    }
    ctx.table("samples", [{"prompt": prompt, "text": text} for prompt, text in texts.items()])


class GapTask(LanguageTask):
    """Also scores a fixed sample of the training blocks, which is the same in every arm."""

    def __init__(self, ctx: Context, blocks: int) -> None:
        super().__init__(ctx.pool, ctx.stream, blocks)
        self.sample = torch.from_numpy(self.stream.sample_blocks(self.pool, blocks, "train"))
        self.latest: dict[str, float] = {}

    def evaluate(self, model: Any) -> dict[str, float]:
        scores, nats = super().evaluate(model), self.mean_loss(model, self.sample)
        self.latest = scores | {"train_loss": nats, "gap": scores["val_loss"] - nats}
        return self.latest

    def unigram_gap(self) -> float:
        """The gap of a model that cannot memorise. It shows that one sample is simply harder."""
        nats = -(self.counts + 1).double().log()
        return float(nats[self.validation[:, 1:]].mean() - nats[self.sample[:, 1:]].mean())

    def first_blocks(self, count: int | None = None) -> np.ndarray:
        """The inputs [blocks, T] of one pass in corpus order, whatever the stream's order."""
        numbers = np.sort(self.stream.indices[: self.stream.items])
        return self.pool.train.blocks(numbers[:count], self.block)[:, :-1]


class LayerProbes:
    def __init__(self, task: GapTask, config: Config, ctx: Context) -> None:
        self.task, self.config, self.ctx = task, config, ctx
        self.sparse = SparseSettings.parse(config.sparse)
        blocks = task.first_blocks(math.ceil(config.sparse_tokens / task.block))
        self.text = torch.tensor(blocks)
        longest = max((f"{config.prefix} {w}" for w in config.words), key=self._token_count)
        if self._token_count(longest) > task.block:
            raise BadInput(
                f"config.concepts: {longest!r} has {self._token_count(longest)} tokens, but a "
                f"block has {task.block}. Use longer blocks or a larger vocabulary."
            )

    def measure(self, model: Any, step: int, fraction: float) -> dict[str, Any]:
        config, encode = self.config, self.task.pool.encode
        alone = word_states(model, encode, config.words)
        prefixed = word_states(model, encode, config.words, config.prefix)
        states = layer_states(model, self.text, SPARSE_STRIDE).flatten(1, 2)
        if not all(np.isfinite(part).all() for part in (alone, prefixed, states.numpy())):
            raise Diverged(f"the hidden states were not finite at step {step}")
        np.save(self.ctx.checkpoints / f"concepts-{fraction}.npy", alone)
        device = next(model.parameters()).device
        columns = measures.shape_columns(alone, prefixed, config)
        columns |= measures.sparse_columns(states, self.sparse, self.ctx.seed, device)
        layers = measures.rows(columns, model=config.model["type"], budget=fraction)
        self.ctx.table("layers", layers, step)  # at once, so that a diverged run keeps them
        return {"layers": layers, "val_loss": self.task.latest["val_loss"]}

    def report(self, findings: list[dict[str, Any]]) -> None:
        """Results leave out layer 0, the embedding, as the published means do."""
        untrained, final = findings[0]["layers"], findings[-1]["layers"]

        def column(name: str, layers: list[dict[str, Any]] = final) -> list[float]:
            return [row[name] for row in layers[1:]]

        lists = ("silhouette", "silhouette_chance_high", "foundational", "dimensionality")
        self.ctx.result(
            **{name: column(name) for name in lists},
            mean_silhouette=np.mean(column("silhouette")),
            untrained_silhouette=np.mean(column("silhouette", untrained)),
            peak_silhouette=max(column("silhouette")),
            peak_foundational=max(column("foundational")),
            final_dimensionality=column("dimensionality")[-1],
            least_alive_share=min(column("alive_share")),
        )
        controls = measures.SPARSE_MEASURES
        self.ctx.table(
            "against_untrained",
            [
                {name: after[name] for name in ("model", "layer", *controls)}
                | {f"{name}_untrained": before[name] for name in controls}
                for before, after in zip(untrained, final, strict=True)
            ],
        )
        files = [self.ctx.checkpoints / f"concepts-{at}.npy" for at in self.config.fractions]
        kept = {
            "states": np.stack([np.load(file) for file in files]),
            "val_loss": np.array([finding["val_loss"] for finding in findings]),
        }
        safetensors.numpy.save_file(kept, self.ctx.dir / CONCEPTS)
        self.ctx.result(**measures.against_chance(kept["states"][-1, 1:], self.config))

    def _token_count(self, text: str) -> int:
        return len(self.task.pool.encode(text))


def _evaluating_at(fractions: list[float], settings: TrainSettings) -> TrainSettings:
    """The same settings, with an evaluation at each checkpoint too."""
    at = settings.evaluations
    given = [(i + 1) / at for i in range(at)] if isinstance(at, int) else at
    return settings.model_copy(update={"evaluations": (*given, *fractions)})


def _report_words(task: GapTask, config: Config, ctx: Context) -> None:
    pool, read = task.pool, task.first_blocks()
    rows: list[dict[str, Any]] = [
        {
            "word": word,
            "domain": domain,
            "word_tokens": len(pool.encode(word)),
            "in_corpus": pool.count(word),
            "in_pass": pool.count(word, read),
        }
        for word, domain in zip(config.words, config.domains, strict=True)
    ]
    ctx.table("words", rows)
    ctx.result(
        rarest_word=min(row["in_corpus"] for row in rows),
        unread_words=sum(row["in_pass"] == 0 for row in rows),
        split_words=sum(row["word_tokens"] > 1 for row in rows),
    )

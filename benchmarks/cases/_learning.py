"""Training from nothing on the ladder's pool, by our trainer and by the usual loop.

Every model has two layers of width 72, six heads and a readout of its own: about 420,000 weights.
All read the same stream under the same schedule, and are scored on the ladder's validation blocks.
"""

import math
import tempfile
from functools import partial
from pathlib import Path

import torch
from cases._steps import next_token_loss

from prespec.context import Context
from prespec.lab.data.pool import build_pool
from prespec.lab.data.stream import build_stream
from prespec.lab.models.transformer import Transformer
from prespec.lab.training.language import LanguageTask
from prespec.lab.training.loop import train
from prespec.lab.training.settings import TrainSettings
from prespec.plan.workspace import Workspace

PERPLEXITY = 70
BLOCK, WIDTH, LAYERS, HEADS = 64, 72, 2, 6
QUICK = {"shift": True, "init_std": 0.02, "embedding_scale": 8.5}


def ladder_task(folder):
    workspace = Workspace.find(Path(__file__).parent)
    plan = workspace.study("ladder", "laptop").plan
    pool, stream = folder / "pool", folder / "stream"
    build_pool(plan.pools["sotu"], pool, workspace.root)
    build_stream(plan.streams["shuffled"] | {"passes": 2}, pool, stream, workspace.root)
    return LanguageTask(pool, stream, validation_blocks=256)


def schedule(steps, batch, lr, **more):
    tokens = steps * batch * BLOCK
    return TrainSettings(tokens=tokens, batch=batch, lr=lr, decay=0.6, evaluations=1, **more)


def ours(task, **recipe):
    """Train, and return the validation perplexity."""
    torch.manual_seed(0)
    model = Transformer(task.vocab_size, BLOCK, WIDTH, LAYERS, HEADS, **QUICK)
    task.prepare(model)
    with tempfile.TemporaryDirectory() as folder:
        trained = train(model, task, schedule(**recipe), Context(Path(folder)))
    return trained.evaluations[-1]["val_ppl"]


def hugging_face(kind, sizes, task, init_std, steps, batch, lr):
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    config = AutoConfig.for_model(
        kind,
        vocab_size=task.vocab_size,
        hidden_size=WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        max_position_embeddings=BLOCK,
        initializer_range=init_std,
        tie_word_embeddings=False,
        use_cache=False,
        bos_token_id=0,
        eos_token_id=0,
        **sizes,
    )
    model, settings = AutoModelForCausalLM.from_config(config), schedule(steps, batch, lr)
    optimizer = torch.optim.AdamW(model.parameters(), betas=settings.betas, fused=True)

    def loss(blocks):
        return next_token_loss(model(blocks[:, :-1]).logits, blocks)

    for step in range(steps):
        optimizer.param_groups[0]["lr"] = settings.learning_rate(step, steps)
        loss(task.batch(step * batch, (step + 1) * batch).data).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        return math.exp(torch.stack([loss(part) for part in task.validation.split(32)]).mean())


NO_DROPOUT = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
CONTENDERS = {
    "ours": ours,
    "Hugging Face GPT-2": partial(hugging_face, "gpt2", NO_DROPOUT),
    "Hugging Face Llama": partial(hugging_face, "llama", {"intermediate_size": 8 * WIDTH // 3}),
}

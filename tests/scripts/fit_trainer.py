"""A script that knows nothing of prespec: Hugging Face's Trainer, reporting to MLflow."""

import torch
from transformers import (
    GPT2Config,
    GPT2LMHeadModel,
    HfArgumentParser,
    Trainer,
    TrainingArguments,
    set_seed,
)

(args,) = HfArgumentParser(TrainingArguments).parse_args_into_dataclasses()
set_seed(args.seed)
rows = [torch.arange(start, start + 8) % 16 for start in range(32)]
data = [{"input_ids": row, "labels": row} for row in rows]
model = GPT2LMHeadModel(GPT2Config(vocab_size=16, n_positions=8, n_embd=16, n_layer=1, n_head=2))
trainer = Trainer(model, args, train_dataset=data, eval_dataset=data)
trainer.train()
trainer.save_model()

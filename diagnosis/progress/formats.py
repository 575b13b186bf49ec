"""The lines of known trainers. The first row that matches a line wins, and each row's example is its test.

A row names only the counters. The loss and the time of a step are found as in any other line, by `fields`. A line
that matches no row is read by `bars` or `plain`, so a trainer needs a row only where those would miss or misread it.
The examples follow each trainer's source, with made-up numbers.
"""

from typing import Any

from diagnosis.progress.phrases import Format
from diagnosis.progress.readings import Role, Trust

TRANSFORMERS = "transformers"


def _rows(
    trainer: str,
    *rows: tuple[Role, str, str, dict[str, Any]],
    first_epoch: int | None = None,
    trust: Trust = Trust.KNOWN_TRAINER,
) -> list[Format]:
    return [Format(trainer, *row, first_epoch, trust) for row in rows]


# fmt: off
FORMATS = [
    *_rows(
        "python",
        ("crash", "traceback (most recent call last)", "[rank3]: Traceback (most recent call last):", {}),
        # What a shell prints for a process that left no traceback.
        ("crash", "line {any}: {any} killed", "run.sh: line 4:    71 Killed     python train.py", {}),
        ("crash", "(core dumped)", "run.sh: line 4:    71 Segmentation fault      (core dumped) python train.py", {}),
        ("ignored", 'file "*", line {any}', '  File "/app/train.py", line 80, in resume_from_checkpoint', {}),
    ),
    *_rows(
        "torchrun",
        ("restart", "failed (exitcode", "failed (exitcode: 1) local_rank: 0 (pid: 71) of binary: python", {}),
        ("restart", "will restart worker group", "Detected 1 new nodes; will restart worker group", {}),
    ),
    *_rows(
        TRANSFORMERS,
        ("restart", "{stars} running training {stars}", "***** Running training *****", {}),
        ("setup", "total optimization steps = {total}", "  Total optimization steps = 12,000", {"total": 12000}),
        ("setup", "num update steps per epoch = {steps_per_epoch}", "  Num update steps per epoch = 640",
         {"steps_per_epoch": 640}),
        ("finished", "{'train_runtime':", "{'train_runtime': '81.2', 'train_loss': '2.1', 'epoch': '3'}", {}),
        ("loss", "{'loss':*'epoch': {epochs_done}",
         "{'loss': '1.82', 'grad_norm': '0.7', 'learning_rate': '4e-05', 'epoch': '0.25'}",
         {"loss": 1.82, "epochs_done": "'0.25"}),
        ("saving", "saving model checkpoint to*checkpoint-{step}", "Saving model checkpoint to out/checkpoint-500",
         {"step": 500}),
        # The optimizer's state is written after these, with no line of its own.
        ("ignored", "saved in*checkpoint-{any}/", "Model weights saved in out/checkpoint-500/model.safetensors", {}),
        ("ignored", "saving model checkpoint to", "Saving model checkpoint to out/final", {}),
        ("resumed", "training from checkpoint*global step {step}",
         "  Resuming training from checkpoint with epoch 0 and global step 500", {"step": 500}),
        ("resumed", "continuing training from global step {step}", "  Continuing training from global step 500",
         {"step": 500}),
    ),
    *_rows(
        "nemo",
        ("step", "training epoch {any}, iteration {any}/{last_step}*global_step: {step}",
         "Training epoch 0, iteration 41/999 | lr: 1e-05 | global_batch_size: 64 | global_step: 41 | "
         "reduced_train_loss: 3.25 | train_step_timing in s: 2.5",
         {"step": 41, "total": 1000, "loss": 3.25, "seconds_per_step": 2.5, "batch_size": 64}),
        ("step", "reduced_train_loss=*global_step={step}",
         "Epoch 0: :   4%|▍   | 42/1000 [01:45<39:55, v_num=0, reduced_train_loss=3.250, global_step=41.00]",
         {"step": 41, "loss": 3.25}),
    ),
    *_rows(
        "lightning",
        ("setup", "gpu available:*, used:", "GPU available: True (cuda), used: True", {"first_epoch": 0}),
        ("resumed", "restoring states from the checkpoint path*step={step}",
         "Restoring states from the checkpoint path at ckpt/epoch=2-step=750.ckpt", {"step": 750}),
        ("resumed", "restoring states from the checkpoint path",
         "Restoring states from the checkpoint path at ckpt/last.ckpt", {"step": None}),
        ("saving", "epoch {any}, global step {step}:*saving model to",
         "Epoch 2, global step 750: 'val_loss' reached 0.41 (best 0.41), saving model to 'a.ckpt' as top 1",
         {"step": 750}),
        ("step", "epoch {epoch}:*| {batch}/{batches} [*v_num",
         "Epoch 2:  40%|████      | 100/250 [00:50<01:15,  2.00it/s, v_num=3, train_loss=0.412]",
         {"epoch": 2, "step": 100, "total": 250, "loss": 0.412, "seconds_per_step": 0.5, "elapsed": 50}),
        ("step", "epoch {epoch}/{last_epoch}*{batch}/{batches}*•",
         "Epoch 2/9  ━━━━╸      100/250 0:00:50 • 0:01:15 2.00it/s train_loss: 0.412",
         {"epoch": 2, "epochs": 10, "step": 100, "total": 250, "loss": 0.412}),
        first_epoch=0,
    ),
    *_rows(
        "megatron",
        ("step", "iteration {step}/ {total} | consumed",
         " [2026-01-05 10:00:00] iteration      200/   50000 | consumed samples:       102400 | elapsed time per "
         "iteration (ms): 2500.0 | global batch size:   512 | lm loss: 3.250000E+00 | loss scale: 1.0 |",
         {"step": 200, "total": 50000, "loss": 3.25, "seconds_per_step": 2.5, "batch_size": 512}),
        ("ignored", "saving dataloader checkpoint", "saving dataloader checkpoint at iteration 200 to /data", {}),
        ("saving_unconfirmed", "saving checkpoint at iteration {step} to",
         "saving checkpoint at iteration     200 to /ckpt in torch_dist format", {"step": 200}),
        ("saved", "successfully saved checkpoint*iteration {step}",
         "  successfully saved checkpoint from iteration     200 to /ckpt [ t 1/2, p 1/4 ]", {"step": 200}),
        ("resumed", "successfully loaded checkpoint*at iteration {step}",
         "  successfully loaded checkpoint from /ckpt [ t 1/2, p 1/4 ] at iteration 200", {"step": 200}),
    ),
    *_rows(
        "torchtitan",
        ("setup", "trainer is initialized*total steps {total}",
         "Trainer is initialized with local batch size 8, sequence length 2048, total steps 3000 (warmup 200)",
         {"total": 3000}),
        ("resumed", "training starts at step {next_step}", "Training starts at step 501", {"step": 500}),
        ("staged", "finished saving the checkpoint (or staging",
         "Finished saving the checkpoint (or staging if async is enabled) in 41.20 seconds.", {}),
        ("saving_unconfirmed", "saving the checkpoint (or staging",
         "Saving the checkpoint (or staging if async is enabled).", {}),
        ("saving_unconfirmed", "staging the checkpoint", "Finished staging the checkpoint in 1.20 seconds.", {}),
        ("step", "step: {step} loss:*memory:*tps:",
         "step: 30  loss:  7.14290  grad_norm:  0.6120  memory: 58.10GiB(73.41%)  tps: 6,212  mfu: 36.38%",
         {"step": 30, "loss": 7.1429}),
    ),
    *_rows(
        "maxtext",
        ("step", "completed step: {step}, seconds:",
         "completed step: 12, seconds: 2.500, TFLOP/s/device: 190.1, total_weights: 65536, loss: 8.250",
         {"step": 12, "loss": 8.25, "seconds_per_step": 2.5}),
        ("saving_unconfirmed", "started an asynchronous checkpoint save for step {step}",
         "Started an asynchronous checkpoint save for step 100", {"step": 100}),
        ("resumed", "restoring from this run's directory*step {step}", "restoring from this run's directory step 100",
         {"step": 100}),
    ),
    *_rows(
        "deepspeed",
        ("step", "step={step}, skipped={any}, lr=",
         "[INFO] [logging.py:96:log_dist] [Rank 0] step=120, skipped=2, lr=[0.0001], mom=[(0.9, 0.95)]", {"step": 120}),
        ("saving", "checkpoint global_step{step} is*save",
         "[Rank 0] [Torch] Checkpoint global_step120 is about to be saved!", {"step": 120}),
        ("saved", "checkpoint global_step{step} is ready now", "[Torch] Checkpoint global_step120 is ready now!",
         {"step": 120}),
        # One line for each file of a checkpoint.
        ("ignored", "[torch] sav", "[Torch] Saved ckpt/global_step120/mp_rank_00_model_states.pt.", {}),
        ("ignored", "zero checkpoint saved", "zero checkpoint saved ckpt/global_step120/optim_states.pt", {}),
        trust=Trust.WITHOUT_LOSS,
    ),
    *_rows(
        "composer",
        ("step", "[epoch={epoch}][batch={batch}/{batches}]", "[epoch=3][batch=20/400]:",
         {"epoch": 3, "step": 20, "total": 400}),
        ("step", "[batch={step}/{total}]", "[batch=20/4800]:", {"step": 20, "total": 4800}),
        first_epoch=1,
    ),
    *_rows(
        "keras",
        ("step", "{batch}/{batches}*/step - *loss:",
         "120/500 ━━━━━━━━━━━━━━━━━━━━ 19s 50ms/step - accuracy: 0.81 - loss: 0.5210",
         {"step": 120, "total": 500, "loss": 0.521, "seconds_per_step": 0.05}),
        ("step", "{batch}/{batches} [*] - eta:*loss:", "120/500 [======>.......] - ETA: 19s - loss: 0.5210",
         {"step": 120, "total": 500, "loss": 0.521}),
        ("step", "{batch}/{batches} - {any}s - *loss:", "500/500 - 25s - loss: 0.5210 - 25s/epoch - 50ms/step",
         {"step": 500, "total": 500, "loss": 0.521, "seconds_per_step": 0.05}),
        ("saving", "epoch {epoch}:*saving model to", "Epoch 3: saving model to ckpt/model.keras", {"epoch": 3}),
        first_epoch=1,
    ),
    *_rows(
        "mmengine",
        ("step", "iter(train) [ {step}/{total}]",
         "mmengine - INFO - Iter(train) [  150/80000]  lr: 9.9e-03  eta: 5:10:00  time: 0.2500  data_time: 0.01  "
         "loss: 1.2500  decode.loss_ce: 0.9", {"step": 150, "total": 80000, "loss": 1.25, "seconds_per_step": 0.25}),
        ("step", "epoch(train) [{epoch}][ {batch}/{batches}]", "Epoch(train)  [2][ 50/7330]  lr: 2e-02  loss: 0.7500",
         {"epoch": 2, "step": 50, "total": 7330, "loss": 0.75}),
        ("saving", "saving checkpoint at {step} iterations", "Saving checkpoint at 8000 iterations", {"step": 8000}),
        first_epoch=1,
    ),
    *_rows(
        "fairseq",
        ("step", "train_inner*num_updates={step}",
         "INFO | train_inner | epoch 002:     13 / 487 loss=4.625, nll_loss=3.1, wps=9000, num_updates=500, lr=0.0005",
         {"step": 500, "loss": 4.625}),
        ("saved", "saved checkpoint*@ {step} updates",
         "Saved checkpoint ckpt/checkpoint2.pt (epoch 2 @ 974 updates, score 4.1) (writing took 3.1 seconds)",
         {"step": 974}),
        ("resumed", "loaded checkpoint*@ {step} updates", "Loaded checkpoint ckpt/last.pt (epoch 3 @ 974 updates)",
         {"step": 974}),
    ),
    *_rows(
        "espnet",
        ("step", "{epoch}epoch:train:{any}-{batch}batch:",
         "(trainer:753) INFO: 2epoch:train:11-20batch: forward_time=0.076, loss_ctc=65.9, loss=50.875, acc=0.471",
         {"epoch": 2, "step": 20, "loss": 50.875}),
    ),
    *_rows(
        "litgpt",
        # `iter` counts micro-batches, and so does its time.
        ("step", "| iter {any} step {step} |",
         "Epoch 2 | iter 640 step 40 | loss train: 1.250, val: n/a | iter time: 95.00 ms (step)",
         {"step": 40, "loss": 1.25}),
    ),
    *_rows(
        "torchtune",
        ("step", "{any}|{step}|loss:", "2|340|Loss: 0.875:  36%|███▌      | 90/250 [03:00<05:20,  2.00s/it]",
         {"step": 340, "total": None, "loss": 0.875}),
    ),
    *_rows(
        "olmo",
        ("step", "[step={step}/{total},epoch=", "[step=120/5000,epoch=1,eta=3h]", {"step": 120, "total": 5000}),
        ("step", "[step={step}/{total}]", "[step=120/5000]", {"step": 120, "total": 5000}),
    ),
    *_rows(
        "verl",
        # Its several losses are not meant to fall, so none is the loss.
        ("step", "step:{step} - *actor/", "step:14 - actor/pg_loss:0.02 - actor/kl_loss:0.001 - timing_s/step:95.5",
         {"step": 14, "loss": None}),
        ("setup", "total training steps: {total}", "Total training steps: 435", {"total": 435}),
        ("saving", "local_global_step_folder:*global_step_{step}", "local_global_step_folder: ckpt/global_step_20",
         {"step": 20}),
        ("resumed", "setting global step to {step}", "Setting global step to 20", {"step": 20}),
    ),
]
# fmt: on

use super::{CONVOLUTION, FULL, diagnose, traceback};

#[test]
fn the_frames_tell_the_phase() {
    let train = [
        "engine/trainer.py",
        "_do_train",
        "loss, items = self.model(batch)",
    ];
    let wrapper = ["nn/tasks.py", "loss", "preds = self.forward(batch['img'])"];
    let layer = CONVOLUTION[2];
    let cases: [(&[[&str; 3]], &str); 11] = [
        (
            &[
                train,
                wrapper,
                ["nn/tasks.py", "predict", "return self._predict_once(x)"],
                layer,
            ],
            "forward",
        ),
        (
            &[["test.py", "<module>", "model.train()"], train, layer],
            "forward",
        ),
        (
            &[
                train,
                wrapper,
                ["utils/tal.py", "_forward", "mask = self.get_pos_mask("],
            ],
            "loss",
        ),
        (
            &[
                ["rpn.py", "forward", "labels = self.label()"],
                ["boxes.py", "pairwise_iou", "inter = a.prod(2)"],
            ],
            "loss",
        ),
        (
            &[
                ["head.py", "forward_train", "losses = self.loss(*x)"],
                ["misc.py", "multi_apply", "return map(f)"],
            ],
            "loss",
        ),
        (
            &[["train.py", "train", "scaler.scale(loss).backward()"]],
            "backward",
        ),
        (
            &[
                ["train.py", "train", "optimizer.step()"],
                ["torch/optim/adam.py", "_init_group", "zeros_like(p)"],
            ],
            "step",
        ),
        (
            &[
                train,
                ["engine/validator.py", "__call__", "preds = model(img)"],
                layer,
            ],
            "eval",
        ),
        (
            &[
                ["train.py", "train", "results = test.test(data)"],
                ["yolo/test.py", "test", "out = model(img)"],
                layer,
            ],
            "eval",
        ),
        (
            &[
                ["train.py", "train", "net = Net(cfg).to(device)"],
                ["module.py", "_apply", "p = fn(param)"],
            ],
            "startup",
        ),
        (
            &[
                [
                    "trainer.py",
                    "_setup_train",
                    "self.amp = check_amp(self.model)",
                ],
                layer,
            ],
            "startup",
        ),
    ];
    for (frames, phase) in cases {
        assert_eq!(
            diagnose(traceback(frames, FULL))["phase"],
            phase,
            "{frames:?}"
        );
    }
    assert!(diagnose(FULL)["phase"].is_null());
}

#[test]
fn a_notebook_shows_lines_that_did_not_fail() {
    let cell = "OutOfMemoryError                Traceback (most recent call last)\nCell In[4], line 7\n      \
                6 for images in loader:\n----> 7     out = model(images)\n      8     out.sum().backward()\n\n\
                File ~/env/torch/nn/modules/linear.py:114, in Linear.forward(self, input)\n--> 114     return F.linear(input)\n\n";
    assert_eq!(diagnose(format!("{cell}{FULL}"))["phase"], "forward");
}

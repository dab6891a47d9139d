//! visualDet3D.

use crate::common::{Scratch, fixture_text};
use crate::unread::{assert_fits, assert_withheld, estimate};

#[test]
fn an_own_function_that_validates_is_unread() {
    let config =
        fixture_text("visualdet3d/mono.py").replace("test_mono_detection", "test_with_flips");
    let scratch = Scratch::with("own.py", config);
    assert_withheld(
        &estimate(&scratch, "own.py"),
        &["trainer.test_func at own.py:14"],
    );
    assert_fits(&estimate(&scratch, "own.py --phase train"));
}

#[test]
fn images_that_no_step_resizes_need_their_size() {
    let scratch = Scratch::with("own.py", fixture_text("visualdet3d/mono.py"));
    let unresized = "own.py --set data.train_augmentation=[]";
    let answer = estimate(&scratch, unresized);
    assert_eq!(answer["unread"][0]["key"], "data.train_augmentation");
    assert_eq!(answer["verdict"], "unknown");
    assert_fits(&estimate(
        &scratch,
        &format!("{unresized} --input 1280x288"),
    ));
}

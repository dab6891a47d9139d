//! What Ultralytics reads from a model's name: `yaml_model_load` and `guess_model_scale`.

use std::path::{Path, PathBuf};

const LETTERS: [char; 5] = ['n', 's', 'm', 'l', 'x'];

/// The folder with its separator, the stem, and the extension with its dot. The path may be from another system.
pub(super) fn parts(path: &str) -> [&str; 3] {
    let (folder, file) = path.split_at(path.rfind(['/', '\\']).map_or(0, |at| at + 1));
    let stem = [".pt", ".yaml", ".yml"]
        .iter()
        .find_map(|extension| file.strip_suffix(extension))
        .unwrap_or(file);
    [folder, stem, &file[stem.len()..]]
}

pub(super) fn stem(path: &str) -> &str {
    parts(path)[1]
}

/// The letter that follows `yolo` and a version.
pub(super) fn scale_letter(stem: &str) -> Option<char> {
    stem.match_indices("yolo").find_map(|(at, yolo)| {
        let version = stem[at + yolo.len()..].trim_start_matches('v');
        let rest = version.trim_start_matches(|digit: char| digit.is_ascii_digit());
        rest.chars()
            .next()
            .filter(|letter| rest.len() < version.len() && LETTERS.contains(letter))
    })
}

/// The file for all scales, which is read where `path` does not exist: `yolov8-p2.yaml` for `yolov8n-p2.yaml`.
pub fn unified(path: &Path) -> PathBuf {
    let mut name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let follows_digit =
        |&(at, _): &(usize, &str)| name[..at].ends_with(|digit: char| digit.is_ascii_digit());
    if let Some((at, _)) = name.match_indices(LETTERS).find(follows_digit) {
        let is_p6 = matches!(&name[..at], "yolov5" | "yolov8") && name[at + 1..].starts_with("6.");
        name.replace_range(at..=at, if is_p6 { "-p" } else { "" });
    }
    path.with_file_name(name)
}

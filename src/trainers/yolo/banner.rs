//! What the banner of a YOLO trainer prints for its release.

/// Whether this is a bare commit, as `git describe` prints it in a checkout without tags. It does not tell its age.
pub fn is_commit(release: &str) -> bool {
    let release = release.trim();
    (7..=40).contains(&release.len()) && release.chars().all(|letter| letter.is_ascii_hexdigit())
}

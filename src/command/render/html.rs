//! The file that `--html` names.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use askama::Template;

use super::View;
use super::page::Page;
use crate::command::answer::Answer;

/// With its name forgotten, `--html` takes the first input for the page.
pub(crate) fn check_may_overwrite(path: &Path) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let mut head = Vec::new();
    File::open(path)
        .and_then(|file| file.take(1024).read_to_end(&mut head))
        .with_context(|| format!("cannot tell whether {} may be overwritten", path.display()))?;
    let head = String::from_utf8_lossy(&head);
    let is_earlier_page =
        head.starts_with("<!doctype html>") && head.contains("<title>Tool call audit</title>");
    ensure!(
        head.is_empty() || is_earlier_page,
        "--html would overwrite {}, which is not a page that this command wrote; name another file for the page",
        path.display()
    );
    Ok(())
}

pub(super) fn write(answer: &Answer, view: View, path: &Path) -> io::Result<()> {
    let page = Page::of(answer, view).map_err(io::Error::other)?;
    let mut file = BufWriter::new(File::create(path)?);
    page.write_into(&mut file)?;
    file.flush()
}

//! The generated tables in the manual, and its links.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

const END: &str = "<!-- end -->";

pub fn generate(check: bool) -> anyhow::Result<()> {
    let mut pages = pages()?;
    let permissions = ("permissions".to_owned(), crate::permissions::table()?);
    for (name, table) in weir::reference::checks().into_iter().chain([permissions]) {
        let start = format!("<!-- generated: {name} -->\n");
        let page = pages.iter_mut().find(|(_, text)| text.contains(&start));
        let (path, text) = page.with_context(|| format!("no page has the line {start}"))?;
        let block = text
            .split_once(&start)
            .and_then(|(before, rest)| Some((before, rest.split_once(END)?)));
        let (before, (stored, after)) =
            block.with_context(|| format!("no {END} follows {start}"))?;
        if !stored.lines().eq(table.lines()) {
            ensure!(
                !check,
                "{} is out of date. Run: cargo xtask docs",
                path.display()
            );
            println!("writing the {name} in {}", path.display());
            *text = format!("{before}{start}{table}{END}{after}");
            fs::write(path, text)?;
        }
    }
    let broken = Vec::from_iter(
        pages
            .iter()
            .flat_map(|(path, text)| broken_links(path, text)),
    );
    ensure!(
        broken.is_empty(),
        "these links lead nowhere:\n{}",
        broken.join("\n")
    );
    Ok(())
}

fn pages() -> anyhow::Result<Vec<(PathBuf, String)>> {
    let mut paths = Vec::from(
        [
            "README.md",
            "CHANGELOG.md",
            "CONTRIBUTING.md",
            "certs/README.md",
        ]
        .map(PathBuf::from),
    );
    for entry in fs::read_dir("docs")? {
        paths.push(entry?.path());
    }
    let read = |path: PathBuf| {
        Ok((
            path.clone(),
            fs::read_to_string(path)?.replace("\r\n", "\n"),
        ))
    };
    paths.into_iter().map(read).collect()
}

/// Only those within the repository.
fn broken_links(page: &Path, text: &str) -> Vec<String> {
    let links = text
        .split("](")
        .skip(1)
        .filter_map(|rest| rest.split(')').next());
    let exists = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() {
            page.to_owned()
        } else {
            page.with_file_name(file)
        };
        let has_heading = |text: String| {
            text.lines()
                .filter_map(anchor_of)
                .any(|known| known == anchor)
        };
        target.exists() && (anchor.is_empty() || fs::read_to_string(target).is_ok_and(has_heading))
    };
    links
        .filter(|link| !link.contains("://") && !exists(link))
        .map(|link| format!("{}: {link}", page.display()))
        .collect()
}

/// As GitHub makes it of a heading.
fn anchor_of(line: &str) -> Option<String> {
    let heading = line
        .strip_prefix('#')?
        .trim_start_matches('#')
        .trim()
        .to_lowercase();
    let kept = heading
        .chars()
        .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    Some(String::from_iter(kept).replace(' ', "-"))
}

//! The manual is true: each page's commands and scenario files run in a folder of its own, and
//! print what it shows. Its Rust blocks are doctests, listed in `src/lib.rs`.
//!
//! | In a page | Here |
//! |---|---|
//! | A line `evenfall ...` or `cd DIR` in a `sh` or `text` block, or a table's cell `` `evenfall ...` `` | Runs, and must succeed. A synopsis, with `FILE.ron` or `DIR`, does not. |
//! | A `console` block | Each `$ evenfall ...` or `$ cat FILE` must print the lines below it, spacing aside. A line `...` stands for any lines. One that shows `error:` must fail. |
//! | A `ron` block that is a whole file for a bundled model | Runs. |
//! | `<!-- save as FILE -->` before a block | The block is written there. |
//! | `<!-- add to FILE -->` | It goes before that file's last bracket. |
//! | `<!-- from FILE -->` | It must be part of that file in the repository, indentation aside. |
//!
//! A page that names `assets/` finds there what `evenfall new assets --kind all` writes.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Someone who follows a page, in this working directory.
struct Reader(PathBuf);

impl Reader {
    /// Whether it succeeded, and its standard error and output. `None` if it is not ours to run.
    fn run(&mut self, line: &str) -> Option<(bool, String)> {
        let words = match shlex::split(line) {
            None if line.starts_with("evenfall ") => panic!("`{line}` has an open quote"),
            words => words?,
        };
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let mut command = Command::new(env!("CARGO_BIN_EXE_evenfall"));
        command.args(words.get(1..)?).current_dir(&self.0);
        match words[..] {
            _ if line.contains("FILE.ron") || line.contains(" DIR") => None,
            ["cd", folder] => {
                self.0.push(folder);
                Some((self.0.is_dir(), String::new()))
            }
            ["cat", file] => Some((true, fs::read_to_string(self.0.join(file)).unwrap())),
            ["evenfall", "watch", ..] => {
                command.stdout(Stdio::piped()).stderr(Stdio::null());
                let (mut server, mut address) = (command.spawn().unwrap(), String::new());
                _ = BufReader::new(server.stdout.take()?).read_line(&mut address);
                _ = (server.kill(), server.wait());
                Some((address.starts_with("http://127.0.0.1:"), address))
            }
            ["evenfall", ..] => {
                let output = command.output().unwrap();
                let printed = String::from_utf8([output.stderr, output.stdout].concat());
                Some((output.status.success(), printed.unwrap()))
            }
            _ => None,
        }
    }

    fn succeed(&mut self, line: &str) {
        if let Some((succeeded, printed)) = self.run(line) {
            assert!(succeeded, "`{line}` failed:\n{printed}");
        }
    }

    fn replay(&mut self, session: &str) {
        for step in format!("\n{session}").split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            let (succeeded, printed) = self.run(line).expect(line);
            assert!(
                succeeded != shown.contains("error:") && fits(&lines(shown), &lines(&printed)),
                "`{line}` is shown to print\n{shown}\nbut prints\n{printed}"
            );
        }
    }

    fn follow(&mut self, page: &str) {
        if page.contains("assets/") {
            self.succeed("evenfall new assets --kind all");
        }
        for part in page.split("\n```").collect::<Vec<_>>().chunks(2) {
            for row in part[0].lines().filter(|it| it.starts_with("| `evenfall ")) {
                self.succeed(row.split('`').nth(1).unwrap());
            }
            let Some((kind, block)) = part.get(1).and_then(|it| it.split_once('\n')) else {
                continue;
            };
            let remark = part[0].trim_end().strip_suffix(" -->");
            let remark = remark.and_then(|it| it.rsplit_once("<!-- ")?.1.rsplit_once(' '));
            match (remark, kind) {
                (Some(("save as", file)), _) => fs::write(self.0.join(file), block).unwrap(),
                (Some(("add to", file)), _) => {
                    let mut text = fs::read_to_string(self.0.join(file)).unwrap();
                    text.insert_str(text.rfind(')').unwrap(), block);
                    fs::write(self.0.join(file), text).unwrap();
                }
                (Some(("from", file)), _) => {
                    let [whole, part] = [&read(file), block].map(|it| lines(it).join("\n"));
                    assert!(whole.contains(&part), "{file} does not hold\n{block}");
                }
                (Some(remark), _) => panic!("{remark:?} means nothing"),
                (_, "console") => self.replay(block),
                (_, "sh" | "text") => block.lines().for_each(|line| self.succeed(line)),
                (_, "ron") if block.starts_with('(') => {
                    fs::write(self.0.join("shown.ron"), block).unwrap();
                    self.succeed("evenfall run shown.ron --replication 1");
                }
                _ => {}
            }
        }
    }
}

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(file)).unwrap()
}

/// The lines that are not empty, with single spaces, and with any rule as one dash.
fn lines(text: &str) -> Vec<String> {
    let word = |word| {
        if "─".repeat(999).contains(word) {
            "─"
        } else {
            word
        }
    };
    let tidy = |line| str::split_whitespace(line).map(word).collect::<Vec<_>>();
    let lines = text.lines().map(|line| tidy(line).join(" "));
    lines.filter(|line| !line.is_empty()).collect()
}

fn fits(shown: &[String], printed: &[String]) -> bool {
    match shown {
        [] => printed.is_empty(),
        [gap, rest @ ..] if gap == "..." => (0..=printed.len()).any(|n| fits(rest, &printed[n..])),
        [line, rest @ ..] => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}

/// The name and text of each page under `docs/`.
fn pages() -> Vec<(String, String)> {
    let entries = fs::read_dir(Path::new(ROOT).join("docs")).unwrap();
    let names = entries.map(|it| it.unwrap().file_name().into_string().unwrap());
    let names = names.filter(|name| name.ends_with(".md"));
    let page = |name| (format!("docs/{name}"), read(format!("docs/{name}")));
    names.map(page).collect()
}

fn pages_and_readme() -> Vec<(String, String)> {
    [pages(), vec![("README.md".into(), read("README.md"))]].concat()
}

#[test]
fn commands_and_files_do_what_the_pages_show() {
    thread::scope(|scope| {
        for (name, page) in pages_and_readme() {
            let follow = move || {
                let folder = tempfile::tempdir().unwrap();
                Reader(folder.path().into()).follow(&page);
            };
            let named = thread::Builder::new().name(name);
            named.spawn_scoped(scope, follow).unwrap();
        }
    });
}

#[test]
fn every_page_is_in_the_readme_and_its_rust_is_a_doctest() {
    let (readme, library) = (read("README.md"), read("src/lib.rs"));
    for (name, page) in pages() {
        assert!(readme.contains(&format!("({name})")), "{name}");
        let stem = Path::new(&name).file_stem().unwrap();
        let is_doctest = library.contains(&format!(": {stem:?},"));
        assert!(is_doctest || !page.contains("```rust"), "{name}");
    }
}

#[test]
fn links_lead_somewhere() {
    let anchor = |heading: &str| {
        let mut anchor = heading.trim_start_matches('#').trim().to_lowercase();
        anchor.retain(|it| it.is_alphanumeric() || " -_".contains(it));
        anchor.replace(' ', "-")
    };
    for (name, page) in pages_and_readme() {
        let prose: String = page.split("\n```").step_by(2).collect();
        let links = (prose.split("](").skip(1)).map(|it| it.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, place) = link.split_once('#').unwrap_or((link, ""));
            let mut path = Path::new(ROOT).join(&name);
            if !file.is_empty() {
                path = path.parent().unwrap().join(file);
            }
            let is_place = |line: &str| line.starts_with('#') && anchor(line) == place;
            let found = path.exists() && (place.is_empty() || read(path).lines().any(is_place));
            assert!(found, "{name} links to {link}");
        }
    }
}

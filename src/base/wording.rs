//! Users' names and values inside messages.

const LETTERS_SHOWN: usize = 60;
const NAMES_SHOWN: usize = 20;

/// A user's text, made short and safe to print on one line.
pub fn shorten(text: &str) -> String {
    let mut short = String::new();
    for (position, letter) in text.chars().take(LETTERS_SHOWN + 1).enumerate() {
        match letter {
            _ if position == LETTERS_SHOWN => short.push('…'),
            _ if letter.is_control() => short.extend(letter.escape_default()),
            _ => short.push(letter),
        }
    }
    short
}

/// Text from a user's file must not steer the terminal. Of the control characters, only `kept` stay.
pub fn printable_keeping(text: &str, kept: &[char]) -> String {
    text.replace(
        |it: char| it.is_control() && !kept.contains(&it),
        "\u{fffd}",
    )
}

pub fn printable(text: &str) -> String {
    printable_keeping(text, &[])
}

pub fn quote(text: &str) -> String {
    format!("`{}`", shorten(text))
}

/// The first names, quoted, and how many more there are.
pub fn list(names: &[impl AsRef<str>]) -> String {
    some_of(names, NAMES_SHOWN)
}

/// As [`list`], with at `most` so many.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<_> = (names.iter().take(most).map(|name| quote(name.as_ref()))).collect();
    match names.len() {
        0 => "none".to_owned(),
        count if count <= most => shown.join(", "),
        count => format!("{} and {} more", shown.join(", "), count - most),
    }
}

/// The known names, those most like `name` first, and whether `name` looks like a slip for the first.
pub fn by_likeness(name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> (Vec<String>, bool) {
    let typed = shorten(name).to_lowercase();
    let rank = |known: String| (strsim::osa_distance(&typed, &known.to_lowercase()), known);
    let known = known.into_iter().map(|known| shorten(known.as_ref()));
    // Ties go by name, since the names may come in hash order.
    let mut ranked: Vec<_> = known.map(rank).collect();
    ranked.sort_unstable();
    let is_slip = (ranked.first()).is_some_and(|it| it.0 <= typed.chars().count().div_ceil(3));
    (ranked.into_iter().map(|(_, name)| name).collect(), is_slip)
}

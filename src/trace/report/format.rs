//! Numbers, names and tables as the report prints them.

/// The most rows of a table, so that the whole report fits on a screen.
pub(super) const MOST_ROWS: usize = 5;
/// The most items of a ranking, such as the slowest steps.
pub(super) const MOST_RANKED: usize = 3;

/// A time with three digits and its unit.
pub(super) fn time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")];
    let Some((size, unit)) = units.into_iter().find(|(size, _)| seconds >= *size) else {
        return "0".into();
    };
    let value = seconds / size;
    let decimals = match value {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {unit}")
}

pub(super) fn percent(share: f64) -> String {
    format!("{:.0}%", share.min(1.0) * 100.0)
}

/// A number and its noun, which is in the plural if need be.
pub(super) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The user's text, with the characters escaped that a terminal would obey.
pub(super) fn escaped(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

/// Four values, and what they belong to.
pub(super) type Row = ([String; 4], String);

/// The lines of a table. One without rows has no heading either.
pub(super) fn table(heads: [&str; 4], title: &str, rows: Vec<Row>) -> Vec<String> {
    if rows.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![line(heads.map(String::from), title)];
    let left_out = rows.len().saturating_sub(MOST_ROWS);
    for (values, name) in rows.into_iter().take(MOST_ROWS) {
        lines.push(line(values, &escaped(&name)));
    }
    if left_out > 0 {
        lines.push(line(Default::default(), &format!("and {left_out} more")));
    }
    lines
}

fn line(values: [String; 4], name: &str) -> String {
    let [a, b, c, d] = values;
    format!("{a:>10}{b:>10}{c:>10}{d:>10}   {name}")
}

//! Compares the members that follow a name in a file of version 1 with the model's types.
//!
//! Such a file has no types. But Python, and the macros of C, C++ and Rust, wrote the members of a
//! struct after its name, each in the words of its own language. This refuses only what those words
//! show to have changed, since a model that is the same must always open its file.

use super::data_type::{DataType, Member};

/// Whether `text` can describe the model. `own_types` has the type of a field, or those of an agent
/// and of its messages.
pub(super) fn members_match(text: &str, own_types: &[&DataType]) -> bool {
    if text.starts_with(['[', '(']) || text.starts_with("{'") {
        return matches_numpy(text, own_types[0]);
    }
    // Nothing tells whether a list is that of the agent or of its messages.
    lists_in(text).into_iter().all(|list| match DataType::parse(list) {
        Ok(saved) => own_types.iter().any(|own| contains(own, &saved)),
        Err(_) => {
            let verdicts =
                Vec::from_iter(own_types.iter().filter_map(|own| keeps_order(list, own)));
            verdicts.is_empty() || verdicts.contains(&true)
        }
    })
}

/// NumPy's text names every member, and gives a number's type as a code such as `<f4`.
fn matches_numpy(text: &str, own: &DataType) -> bool {
    let names = members_of(own).iter().map(|member| member.name.as_str());
    let names = names.filter(|name| words(name).eq([*name]));
    appear_in_order(names, text) && appear_in_order(numpy_codes(own).iter().map(|it| &**it), text)
}

fn numpy_codes(data_type: &DataType) -> Vec<String> {
    match data_type {
        DataType::Scalar { name, size } => {
            let kind =
                ['f', 'i', 'u'].into_iter().find(|kind| *name == format!("{kind}{}", 8 * size));
            Vec::from_iter(kind.map(|kind| format!("{kind}{size}")))
        }
        DataType::Array { element, .. } => numpy_codes(element),
        DataType::Record { members, .. } => {
            members.iter().flat_map(|member| numpy_codes(&member.data_type)).collect()
        }
    }
}

/// The parts of a text that stand in outermost braces, with those braces.
fn lists_in(text: &str) -> Vec<&str> {
    let mut lists = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (place, brace) in text.match_indices(['{', '}']) {
        if depth == 0 {
            start = place;
        }
        depth += if brace == "{" { 1 } else { -1 };
        if depth == 0 {
            lists.push(&text[start..=place]);
        }
    }
    lists
}

/// Whether `own` has the saved members, with their types and in their order. It may have more,
/// since a list did not have to be complete.
fn contains(own: &DataType, saved: &DataType) -> bool {
    if matches!(own, DataType::Scalar { .. }) {
        return own.size() == saved.size();
    }
    let mut later = by_offset(own).into_iter();
    members_of(saved).iter().all(|saved| {
        later.any(|member| member.name == saved.name && member.data_type == saved.data_type)
    })
}

/// For a list whose types cannot be read: whether the members of `own` that it names are in the
/// same order there. It is `None` if the list names none of them.
fn keeps_order(list: &str, own: &DataType) -> Option<bool> {
    let mut names = Vec::from_iter(by_offset(own).into_iter().map(|member| member.name.as_str()));
    names.retain(|name| words(list).any(|word| word == *name));
    (!names.is_empty()).then(|| appear_in_order(names.into_iter(), list))
}

fn appear_in_order<'a>(mut wanted: impl Iterator<Item = &'a str>, text: &str) -> bool {
    let mut later = words(text);
    wanted.all(|wanted| later.any(|word| word == wanted))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// The members of a record, or of the records in an array.
fn members_of(data_type: &DataType) -> &[Member] {
    match data_type {
        DataType::Scalar { .. } => &[],
        DataType::Array { element, .. } => members_of(element),
        DataType::Record { members, .. } => members,
    }
}

fn by_offset(data_type: &DataType) -> Vec<&Member> {
    let mut members = Vec::from_iter(members_of(data_type));
    members.sort_by_key(|member| member.offset);
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_members_is_seen_in_the_words_of_each_language() {
        let (numpy, aligned) =
            ("[('a', '<f4'), ('b', '<i4')]", "{'names': ['a'], 'formats': ['u1']}");
        for (text, data, message, is_same) in [
            (numpy, "{f32 a; i32 b;}", "{}", true),
            (numpy, "{f32 a; f32 b;}", "{}", false),
            (numpy, "{f32 a; i32 c;}", "{}", false),
            (aligned, "{u8 a;}", "{}", true),
            (aligned, "{i8 a;}", "{}", false),
            ("{float a = 0; int b;}", "{u8 base; f32 a; i32 b;}", "{}", true),
            ("{float a; int b;}", "{i32 a; i32 b;}", "{}", false),
            ("{float a; int b;}", "{f32 a; i32 c;}", "{}", false),
            ("{int a, b;}", "{i32 a @4; i32 b @0;}", "{}", false),
            ("{int a, b;}", "{i32 b, a;}", "{i32 a, b;}", true),
            ("{int a;} basket {int b, c;}", "{i32 a;}", "{i32 b, c;}", true),
            ("{int a;} basket {int b, c;}", "{i32 a;}", "{i32 c, b;}", false),
            ("{Vector a; int b;}", "{f32[2] a; i32 b;}", "{}", true),
            ("{Vector a; int b;}", "{i32 b; f32[2] a;}", "{}", false),
            ("{a: u32 at 0, b: f32 at 4}", "{u32 a; f32 b;}", "{}", true),
            ("{a: u32 at 0, b: f32 at 4}", "{f32 b; u32 a;}", "{}", false),
        ] {
            let types = [data, message].map(|text| DataType::parse(text).unwrap());
            let found = members_match(text, &types.each_ref());
            assert_eq!(found, is_same, "{text} against {data} and {message}");
        }
    }
}

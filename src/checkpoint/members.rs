//! The members of a Rust struct, as text for its name in a checkpoint.

/// The names, types and offsets of all members of a struct that is stored as its bytes, such as a
/// message or a field. Put them in its name, and a checkpoint of another layout is refused.
///
/// A type is named without its path, so it can move to another module or crate.
///
/// ```
/// #[repr(C)]
/// struct Basket {
///     items: u32,
///     price: f32,
///     buyers: [worldgate::events::Agent; 2],
/// }
///
/// let name = format!("till {}", worldgate::members!(Basket { items, price, buyers }));
/// assert_eq!(name, "till {items: u32 at 0, price: f32 at 4, buyers: [Agent; 2] at 8}");
/// ```
#[macro_export]
macro_rules! members {
    ($name:ident { $($member:ident),+ $(,)? }) => {{
        fn type_of<T, Member>(_: fn(&T) -> &Member) -> ::std::string::String {
            let ends_path = |letter: char| !letter.is_alphanumeric() && !"_:".contains(letter);
            let paths = ::std::any::type_name::<Member>().split_inclusive(ends_path);
            paths.filter_map(|path| path.rsplit("::").next()).collect()
        }
        // It does not compile if a member is left out.
        let _ = |$name { $($member: _),+ }: $name| ();
        let members = [$(::std::format!(
            "{}: {} at {}",
            ::std::stringify!($member),
            type_of(|value: &$name| &value.$member),
            ::std::mem::offset_of!($name, $member)
        )),+];
        ::std::format!("{{{}}}", members.join(", "))
    }};
}

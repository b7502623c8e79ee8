//! The members of a Rust struct, as text for its name in a checkpoint.

/// The names, types and offsets of all members of a struct that is stored as its bytes, such as a
/// message or a field. Put them in its name, and a checkpoint of another layout is refused.
///
/// ```
/// #[repr(C)]
/// struct Basket {
///     items: u32,
///     price: f32,
/// }
///
/// let name = format!("till {}", worldgate::members!(Basket { items, price }));
/// assert_eq!(name, "till {items: u32 at 0, price: f32 at 4}");
/// ```
#[macro_export]
macro_rules! members {
    ($name:ident { $($member:ident),+ $(,)? }) => {{
        fn type_of<T, Member>(_: fn(&T) -> &Member) -> &'static str {
            ::std::any::type_name::<Member>()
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

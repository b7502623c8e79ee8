//! How a Rust type describes itself.

/// A type whose values a checkpoint can hold as their bytes, in a field or a message. Implement it
/// for a struct with [`describe!`](crate::describe).
pub trait Described {
    /// The type, as the text that docs/checkpoints.md defines.
    fn description() -> String;
}

macro_rules! describe_as {
    ($($rust:ty => $text:literal),+) => {$(
        impl Described for $rust {
            fn description() -> String {
                $text.into()
            }
        }
    )+};
}

describe_as!(
    u8 => "u8", u16 => "u16", u32 => "u32", u64 => "u64", u128 => "u128", usize => "size_t",
    i8 => "i8", i16 => "i16", i32 => "i32", i64 => "i64", i128 => "i128", isize => "ptrdiff_t",
    f32 => "f32", f64 => "f64", bool => "bool", () => "{}"
);

impl<T: Described, const N: usize> Described for [T; N] {
    fn description() -> String {
        match T::description() {
            array if array.ends_with(']') => format!("{{{array}}}[{N}]"),
            element => format!("{element}[{N}]"),
        }
    }
}

/// Implements [`Described`] for a struct. It does not compile if a member is left out.
///
/// ```
/// use worldgate::Described;
///
/// #[repr(C)]
/// struct Basket {
///     items: u32,
///     price: f32,
///     buyers: [worldgate::events::Agent; 2],
/// }
/// worldgate::describe!(Basket { items, price, buyers });
///
/// assert_eq!(Basket::description(), "{u32 items @0; f32 price @4; agent[2] buyers @8;}(24)");
/// ```
#[macro_export]
macro_rules! describe {
    ($name:ident { $($member:ident),+ $(,)? }) => {
        impl $crate::Described for $name {
            fn description() -> ::std::string::String {
                $crate::members!($name { $($member),+ })
            }
        }
    };
}

/// The text that [`describe!`](crate::describe) gives a struct, to end the name of a field with.
#[macro_export]
macro_rules! members {
    ($name:ident { $($member:ident),+ $(,)? }) => {{
        fn type_of<T, Member: $crate::Described>(_: fn(&T) -> &Member) -> ::std::string::String {
            Member::description()
        }
        // It does not compile if a member is left out.
        let _ = |$name { $($member: _),+ }: $name| ();
        let members = [$(::std::format!(
            "{} {} @{};",
            type_of(|value: &$name| &value.$member),
            ::std::stringify!($member).trim_start_matches("r#"),
            ::std::mem::offset_of!($name, $member)
        )),+];
        ::std::format!("{{{}}}({})", members.join(" "), ::std::mem::size_of::<$name>())
    }};
}

//! Reads the text that describes a type.
//!
//! It takes the part of C and C++ that declares plain members. Whatever else it meets is an error
//! and never a guess, since a wrong layout would let a checkpoint of another type pass.

use super::data_type::{DataType, Member, Parsed, alignment_of};
use super::scalars;

/// How deeply records and arrays together may be nested. It bounds the recursion, also for the
/// text in a damaged file.
const DEEPEST: usize = 64;
/// No value is this large, and sums of such sizes cannot overflow.
const LARGEST: usize = 1 << 40;
/// `T a, b;` repeats `T`, so nested lists of members can double a type at every level. This bounds
/// the bytes that the text would gain if each member had its type spelt out.
const MOST_REPEATED: usize = 1 << 18;

impl DataType {
    /// Reads a type. A name may stand before its braces, as `WG_STRUCT` gives it.
    pub fn parse(text: &str) -> Parsed<Self> {
        whole(text).or_else(|reason| match text.find(" {") {
            Some(start) if !text[..start].contains('{') => whole(&text[start..]),
            _ => Err(reason),
        })
    }
}

/// Reads a text that is one type.
pub(super) fn whole(text: &str) -> Parsed {
    match leading(text)? {
        (data_type, "") => Ok(data_type),
        (_, rest) => Err(format!("{rest:?} follows the type")),
    }
}

/// Reads the type that a text begins with, and gives what follows it.
pub(super) fn leading(text: &str) -> Parsed<(DataType, &str)> {
    let mut parser = Parser { rest: text.trim_start(), repeated: 0 };
    parser.data_type(0).map(|data_type| (data_type, parser.rest))
}

struct Parser<'a> {
    /// It never begins with a space.
    rest: &'a str,
    /// See [`MOST_REPEATED`].
    repeated: usize,
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The length of the word, with any `::` in it, that a text begins with.
fn word_length(text: &str) -> usize {
    let mut rest = text.trim_start_matches(is_in_word);
    while let Some(later) = rest.strip_prefix("::") {
        rest = later.trim_start_matches(is_in_word);
    }
    text.len() - rest.len()
}

/// The length of the literal that a text begins with, with both of its quotes.
fn literal_length(text: &str, quote: char) -> usize {
    let mut letters = text.char_indices().skip(1);
    while let Some((place, letter)) = letters.next() {
        if letter == quote {
            return place + 1;
        }
        if letter == '\\' {
            letters.next();
        }
    }
    text.len()
}

fn unquote(literal: &str) -> Parsed<String> {
    serde_json::from_str(literal).map_err(|_| format!("{literal} is not a string of JSON"))
}

fn array_of(element: DataType, length: usize) -> Parsed {
    if element.size().saturating_mul(length) > LARGEST {
        return Err("an array is too large".into());
    }
    // The parser has left the element by now, so its own depth does not count that.
    check_depth(element.depth())?;
    Ok(DataType::Array { element: Box::new(element), length })
}

fn check_depth(depth: usize) -> Parsed<()> {
    if depth > DEEPEST { Err("it is nested too deeply".into()) } else { Ok(()) }
}

impl<'a> Parser<'a> {
    /// The next word, literal or sign. It is empty at the end.
    fn peek(&self) -> &'a str {
        let length = match self.rest.chars().next() {
            None => 0,
            Some(quote @ ('"' | '\'')) => literal_length(self.rest, quote),
            Some(first) => word_length(self.rest).max(first.len_utf8()),
        };
        &self.rest[..length]
    }

    fn take(&mut self) -> Parsed<&'a str> {
        let token = self.peek();
        self.rest = self.rest[token.len()..].trim_start();
        if token.is_empty() { Err("it ends too soon".into()) } else { Ok(token) }
    }

    fn take_if(&mut self, token: &str) -> bool {
        self.peek() == token && self.take().is_ok()
    }

    fn expect(&mut self, expected: &str) -> Parsed<()> {
        let found = self.take()?;
        if found == expected { Ok(()) } else { Err(format!("expected {expected} before {found}")) }
    }

    fn number(&mut self) -> Parsed<usize> {
        let token = self.take()?;
        let number = token.parse().ok().filter(|&number| number <= LARGEST);
        number.ok_or_else(|| format!("expected a number, and not {token}"))
    }

    /// The size in parentheses that may follow a type.
    fn stated_size(&mut self) -> Parsed<Option<usize>> {
        if !self.take_if("(") {
            return Ok(None);
        }
        let size = self.number()?;
        self.expect(")").map(|()| Some(size))
    }

    fn data_type(&mut self, depth: usize) -> Parsed {
        check_depth(depth)?;
        while self.take_if("const") || self.take_if("volatile") || self.take_if("mutable") {}
        let element = self.element(depth)?;
        self.shaped(element, depth)
    }

    /// Applies the lengths in brackets that follow. The first is the outermost.
    fn shaped(&mut self, element: DataType, depth: usize) -> Parsed {
        check_depth(depth)?;
        if !self.take_if("[") {
            return Ok(element);
        }
        let length = self.number()?;
        self.expect("]")?;
        array_of(self.shaped(element, depth + 1)?, length)
    }

    fn element(&mut self, depth: usize) -> Parsed {
        let token = self.take()?;
        match token.strip_prefix("::").unwrap_or(token) {
            "{" => self.braces(depth),
            "struct" => {
                let tag = if self.peek() == "{" { "" } else { self.take()? };
                if self.take_if("{") { self.braces(depth) } else { Err(unknown(tag)) }
            }
            "std::array" | "array" => {
                self.expect("<")?;
                let element = self.data_type(depth + 1)?;
                self.expect(",")?;
                let length = self.number()?;
                self.expect(">").and_then(|()| array_of(element, length))
            }
            "worldgate::Agent" | "Agent" if self.peek() == "<" => {
                self.skip_brackets("<", ">").and_then(|()| whole("agent"))
            }
            // A binding writes this, with its reason, for what it cannot describe.
            "?" => Err(unquote(self.take()?)?),
            name if name.starts_with('"') => {
                let size = self.stated_size()?.ok_or_else(|| format!("{name} has no size"))?;
                Ok(DataType::Scalar { name: unquote(name)?, size })
            }
            first if scalars::is_c_keyword(first) => {
                let mut words = vec![first];
                while scalars::is_c_keyword(self.peek()) {
                    words.push(self.take()?);
                }
                let (name, size) = scalars::from_c_keywords(&words);
                Ok(DataType::Scalar { name, size })
            }
            name => match scalars::size_of_scalar(name) {
                Some(size) => Ok(DataType::Scalar { name: name.into(), size }),
                None => whole(scalars::definition_of(name).ok_or_else(|| unknown(name))?),
            },
        }
    }

    /// What follows an opening brace: the members of a record, or one type without a name.
    fn braces(&mut self, depth: usize) -> Parsed {
        let mut members = Vec::new();
        let mut has_offsets = false;
        while !self.take_if("}") {
            if ["public", "protected", "private"].iter().any(|access| self.take_if(access)) {
                self.expect(":")?;
                continue;
            }
            let (left, repeated) = (self.rest.len(), self.repeated);
            let data_type = self.data_type(depth + 1)?;
            let spelt_out = (left - self.rest.len()) + (self.repeated - repeated);
            if members.is_empty() && self.take_if("}") {
                let size = self.stated_size()?.unwrap_or(data_type.size());
                return data_type.with_size(size);
            }
            loop {
                has_offsets |= self.add_member(&mut members, data_type.clone(), depth + 1)?;
                if !self.take_if(",") {
                    break;
                }
                self.repeated += spelt_out;
                if self.repeated > MOST_REPEATED {
                    return Err("it has too many members".into());
                }
            }
            self.expect(";")?;
        }
        let end = members.iter().map(end_of).max().unwrap_or(0);
        let usual_size = end.next_multiple_of(alignment_of(&members));
        let size = self.stated_size()?.unwrap_or(usual_size);
        if !has_offsets && !members.is_empty() {
            // With another size, the compiler cannot have used the offsets that were worked out.
            return DataType::Record { members, size: usual_size }.with_size(size);
        }
        if end > size {
            return Err("a member lies outside its record".into());
        }
        Ok(DataType::Record { members, size })
    }

    /// Reads a member from its name on, and says whether its offset was stated.
    fn add_member(
        &mut self,
        members: &mut Vec<Member>,
        element: DataType,
        depth: usize,
    ) -> Parsed<bool> {
        let name = match self.take()? {
            "*" | "&" => return Err("a member is a pointer, which another run cannot use".into()),
            literal if literal.starts_with('"') => unquote(literal)?,
            word if word.chars().all(is_in_word) => word.into(),
            other => return Err(format!("expected the name of a member, and not {other}")),
        };
        let data_type = self.shaped(element, depth)?;
        let stated = self.take_if("@").then(|| self.number()).transpose()?;
        let usual = members.last().map_or(0, end_of).next_multiple_of(data_type.alignment());
        let member = Member { name, offset: stated.unwrap_or(usual), data_type };
        if end_of(&member) > LARGEST {
            return Err("a record is too large".into());
        }
        members.push(member);
        self.skip_initialiser().map(|()| stated.is_some())
    }

    fn skip_initialiser(&mut self) -> Parsed<()> {
        if !matches!(self.peek(), "=" | "{") {
            return Ok(());
        }
        loop {
            match self.peek() {
                "," | ";" => return Ok(()),
                "(" => self.skip_brackets("(", ")")?,
                "{" => self.skip_brackets("{", "}")?,
                _ => _ = self.take()?,
            }
        }
    }

    /// Skips an opening bracket, and everything up to and including its partner.
    fn skip_brackets(&mut self, opening: &str, closing: &str) -> Parsed<()> {
        self.expect(opening)?;
        let mut open = 1;
        while open > 0 {
            let token = self.take()?;
            if token == opening {
                open += 1;
            } else if token == closing {
                open -= 1;
            }
        }
        Ok(())
    }
}

fn end_of(member: &Member) -> usize {
    member.offset + member.data_type.size()
}

fn unknown(name: &str) -> String {
    format!("the library does not know the type {name}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_laid_out_as_a_compiler_does_and_their_stored_form_reads_back() {
        for (text, stored) in [
            ("unsigned long long int", "u64"),
            ("{float[2][3]}", "f32[2][3]"),
            ("{{f32[3]}[2]}", "f32[2][3]"),
            ("walker {double x, y; int age;}", "{f64 x @0; f64 y @8; i32 age @16;}(24)"),
            (
                "{private: char mark = ';'; const std::array<short, 2> pair{{1, 2}}, more[3];}",
                "{char mark @0; i16[2] pair @2; i16[3][2] more @6;}(18)",
            ),
            (
                "{bool on = f(1, 2); struct at { float x; } at; worldgate::Agent<Bus<1>> bus;}",
                "{bool on @0; {f32 x @0;}(4) at @4; agent bus @8;}(16)",
            ),
            (
                r#"{"datetime64[s]"(8) "a \"b\"" @1; char "long" @0;}(12)"#,
                r#"{"datetime64[s]"(8) "a \"b\"" @1; char "long" @0;}(12)"#,
            ),
            ("{}(1)", "{}(1)"),
        ] {
            let parsed = DataType::parse(text).unwrap();
            assert_eq!(parsed.to_string(), stored);
            assert_eq!(DataType::parse(stored), Ok(parsed));
        }
    }

    #[test]
    fn what_cannot_be_seen_into_is_refused_with_its_cause() {
        for (text, cause) in [
            ("{Vector at;}", "does not know the type Vector"),
            ("{float weights[COUNT];}", "a number, and not COUNT"),
            ("{int* next;}", "pointer"),
            ("{int flags : 3;}", "expected ;"),
            ("{int a;}(8)", "takes 4 bytes, but a value takes 8"),
            ("{int a @6;}(8)", "lies outside"),
            ("u64[4294967296][4294967296]", "too large"),
            ("{int a = (", "ends too soon"),
            (&format!("{}u8{}", "{".repeat(40), " a, b;}".repeat(40)), "too many members"),
            (&"{".repeat(1000), "nested too deeply"),
            (&format!("{{u8 a{0};}}{0}", "[1]".repeat(40)), "nested too deeply"),
            (&format!("u8{}", "[1]".repeat(1000)), "nested too deeply"),
        ] {
            let reason = DataType::parse(text).unwrap_err();
            assert!(reason.contains(cause), "{text}: {reason}");
        }
    }

    #[test]
    fn padding_is_found_between_members_after_them_and_in_every_element() {
        let padding = |text| DataType::parse(text).unwrap().padding();
        assert_eq!(padding("{char a; short b; char c;}[2]"), [1, 5, 7, 11]);
        assert_eq!(padding("{{u8 a @1;}(2)[1] inner @1; u8 last @4;}(5)"), [0, 1, 3]);
        assert!(padding("f64[3]").is_empty());
    }
}

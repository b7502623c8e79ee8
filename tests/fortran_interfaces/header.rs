//! Reads the declarations of `worldgate.h`, in the forms that cbindgen writes.

/// A member, an argument or a result.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// Without `const` and `struct`. Any pointer is `*`, and a pointer to a function is `(*)`.
    pub kind: String,
    pub extents: Vec<String>,
}

pub enum Declaration {
    Constant { name: String, value: String },
    Alias(Variable),
    Struct { name: String, members: Vec<Variable> },
    Callback { result: Variable, arguments: Vec<Variable> },
    Function { result: Variable, arguments: Vec<Variable> },
}

impl Declaration {
    pub fn name(&self) -> &str {
        match self {
            Self::Constant { name, .. } | Self::Struct { name, .. } => name,
            Self::Alias(result) | Self::Callback { result, .. } | Self::Function { result, .. } => {
                &result.name
            }
        }
    }
}

pub fn parse(header: &str) -> Vec<Declaration> {
    let mut declarations = Vec::new();
    let mut pending = String::new();
    for line in header.lines() {
        if let Some((name, value)) = line.strip_prefix("#define ").and_then(|l| l.split_once(' ')) {
            declarations.push(Declaration::Constant { name: name.into(), value: value.into() });
        } else if !line.trim().starts_with(['#', '/', '*']) && !line.contains("extern \"C\"") {
            pending += line;
            pending += " ";
            if line.ends_with(';') && pending.contains('{') == pending.contains('}') {
                declarations.extend(statement(pending.trim().trim_end_matches(';')));
                pending.clear();
            }
        }
    }
    declarations
}

fn statement(text: &str) -> Option<Declaration> {
    let Some(text) = text.strip_prefix("typedef ") else {
        let (result, arguments) = text.split_once('(')?;
        return Some(Declaration::Function {
            result: variable(result),
            arguments: list(arguments),
        });
    };
    Some(if let Some((head, body)) = text.split_once('{') {
        let members = body.rsplit_once(';')?.0.split(';').map(variable).collect();
        Declaration::Struct { name: variable(head).name, members }
    } else if let Some((result, arguments)) = text.split_once(")(") {
        let result = variable(&result.replace("(*", " "));
        Declaration::Callback { result, arguments: list(arguments) }
    } else {
        Declaration::Alias(variable(text))
    })
}

/// The arguments after an opening bracket.
fn list(text: &str) -> Vec<Variable> {
    let mut depth = 0;
    let arguments = text[..text.len() - 1].split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    arguments.filter(|&argument| argument != "void").map(variable).collect()
}

fn variable(text: &str) -> Variable {
    let function = text.split_once("(*").and_then(|(_, rest)| rest.split_once(')'));
    let mut parts = function.map_or(text, |(name, _)| name).split('[');
    let head = parts.next().unwrap();
    let words = head.split([' ', '*']).filter(|word| !["", "const", "struct"].contains(word));
    let words: Vec<_> = words.collect();
    let kind = match function {
        Some(_) => "(*)",
        None if head.contains('*') => "*",
        None => words[0],
    };
    let extents = parts.map(|extent| extent.trim_end_matches([']', ' ']).into()).collect();
    Variable { name: words[words.len() - 1].into(), kind: kind.into(), extents }
}

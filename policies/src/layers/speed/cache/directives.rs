//! Finds the files that a source may include, without a preprocessor.
//!
//! It errs towards too many: conditions are not evaluated. And it gives up on whatever makes a
//! build depend on something that it cannot name.

/// Words that bring in the time, or files by other means than a plain `#include`.
const UNKEYABLE: [&str; 8] = [
    "__DATE__",
    "__TIME__",
    "__TIMESTAMP__",
    "__has_include",
    "__has_embed",
    ".incbin",
    "??=",
    "??/",
];

/// The names in a text's `#include` lines, or `None` if the text cannot be keyed.
pub(super) fn includes(text: &str) -> Option<Vec<String>> {
    let text = spliced(text);
    if is_unkeyable(&text) {
        return None;
    }
    // Every `#` is tried, also within a comment or a literal, since telling those apart in skipped
    // groups takes a preprocessor.
    let hashes = text.match_indices('#').chain(text.match_indices("%:"));
    let mut names = Vec::new();
    for (at, hash) in hashes {
        let rest = skip_blanks(&text[at + hash.len()..]);
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let (directive, rest) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        if matches!(directive, "include" | "include_next" | "import" | "embed")
            && may_start_a_line(&text[..at])
        {
            names.push(file_name(skip_blanks(rest))?.to_owned());
        }
    }
    Some(names)
}

pub(super) fn is_unkeyable(text: &str) -> bool {
    UNKEYABLE.iter().any(|word| text.contains(word))
}

/// The text with each continued line joined to the next. Compilers allow blanks after the backslash.
fn spliced(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut joined = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches([' ', '\t', '\x0b', '\x0c']);
        match ["\r\n", "\n\r", "\n", "\r"].iter().find_map(|end| rest.strip_prefix(end)) {
            Some(rest) => joined.push_str(rest),
            None => joined.extend(["\\", part]),
        }
    }
    joined
}

/// Whether only blanks and a comment's end come before this point on its line.
fn may_start_a_line(before: &str) -> bool {
    let before = before.trim_end_matches(is_blank);
    before.is_empty() || before.ends_with(['\n', '\r']) || before.ends_with("*/")
}

fn is_blank(c: char) -> bool {
    !matches!(c, '\n' | '\r') && (c.is_whitespace() || matches!(c, '\0' | '\u{feff}'))
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_blank);
        match text.strip_prefix("/*") {
            Some(comment) => text = comment.split_once("*/").map_or("", |(_, rest)| rest),
            None => return text,
        }
    }
}

/// The name between quotes or angle brackets. A macro in their place gives `None`.
fn file_name(text: &str) -> Option<&str> {
    let close = match text.chars().next()? {
        '"' => '"',
        '<' => '>',
        _ => return None,
    };
    let end = text[1..].find([close, '\n'])?;
    text[1 + end..].starts_with(close).then(|| &text[1..=end])
}

#[cfg(test)]
mod tests {
    use super::includes;

    #[test]
    fn finds_an_include_however_it_is_spelled() {
        for text in [
            "#include \"a.h\"",
            "\u{feff}#include<a.h>\r\n",
            "int x;\r  #  include /* why */ \"a.h\" // more",
            "/* two\nlines */ #include \"a.h\"",
            "#/* two\nlines */include \"a.h\"",
            "#inc\\\nlude \\ \r\n \"a\\\n.h\"",
            "%:include \"a.h\"",
            "#if 0\nit's\n#else\n#include_next <a.h>\n#endif",
        ] {
            assert_eq!(includes(text), Some(vec!["a.h".into()]), "{text:?}");
        }
    }

    #[test]
    fn passes_over_an_include_that_cannot_be_a_directive() {
        let text = "// #include <gone.h>\nconstant char c[] = \"#include X\";\n#define included 1";
        assert_eq!(includes(text), Some(vec![]));
    }

    #[test]
    fn gives_up_on_what_it_cannot_name() {
        for text in [
            "#include HEADER",
            "#include \"a.h\n\"",
            "#if __has_include(<a.h>)\n#endif",
            "??=include \"a.h\"",
            "constant char built[] = __TI\\\nME__;",
        ] {
            assert_eq!(includes(text), None, "{text:?}");
        }
    }
}

//! Command lines on Windows. Source: Microsoft's manual, "Parsing C command-line arguments".

/// Backslashes are literal, except before a quote.
pub fn split(text: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted, mut backslashes) = (Vec::new(), None::<String>, false, 0);
    for c in text.chars() {
        match c {
            '"' => {
                let word = word.get_or_insert_default();
                word.truncate(word.len() - usize::div_ceil(backslashes, 2));
                word.extend((backslashes % 2 == 1).then_some(c));
                is_quoted ^= backslashes % 2 == 0;
            }
            _ if c.is_ascii_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    words.into_iter().chain(word).collect()
}

pub fn quote(word: &str) -> String {
    if !word.is_empty() && !word.contains(|c: char| c == '"' || c.is_ascii_whitespace()) {
        return word.into();
    }
    // Backslashes before a quote are doubled.
    let parts = word.split('"').map(|part| format!("{part}{}", &part[part.trim_end_matches('\\').len()..]));
    format!("\"{}\"", itertools::join(parts, "\\\""))
}

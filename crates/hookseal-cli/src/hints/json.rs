//! Changes the whitespace of JSON and nothing else. Parsing it and writing it again would also
//! reorder keys and rewrite numbers and escapes.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// `{"a":1,"b":2}`
    Compact,
    /// `{"a": 1, "b": 2}`, as Python writes it.
    Spaced,
    /// One value to a line, indented by this many spaces a level.
    Indented(usize),
}

/// Indenting takes memory in proportion to the square of the depth.
const MAX_DEPTH: usize = 128;

/// `None` if this is not JSON.
pub(super) fn lay_out(json: &[u8], layout: Layout) -> Option<Vec<u8>> {
    serde_json::from_slice::<serde::de::IgnoredAny>(json).ok()?;
    let mut out = Vec::with_capacity(json.len());
    let (mut depth, mut in_string, mut escaped) = (0, false, false);
    for &byte in json {
        if in_string {
            in_string = escaped || byte != b'"';
            escaped = !escaped && byte == b'\\';
        } else if byte.is_ascii_whitespace() {
            continue;
        } else {
            let previous = out.last().copied();
            let (opened, closes) = (matches!(previous, Some(b'{' | b'[')), b"}]".contains(&byte));
            depth = depth + usize::from(opened) - usize::from(closes);
            match (layout, previous) {
                _ if depth > MAX_DEPTH => return None,
                (Layout::Indented(width), _) if opened != closes || previous == Some(b',') => {
                    out.push(b'\n');
                    out.resize(out.len() + width * depth, b' ');
                }
                (Layout::Spaced | Layout::Indented(_), Some(b',' | b':')) => out.push(b' '),
                _ => {}
            }
            in_string = byte == b'"';
        }
        out.push(byte);
    }
    Some(out)
}

/// The names whose values are secret.
///
/// A name is judged by how it ends, ignoring case, punctuation and a trailing number, so that
/// `X-Api-Key` and `refreshToken2` are secret and `max_tokens` and `token_count` are not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets {
    added: Vec<Vec<u8>>,
}

impl Secrets {
    pub(crate) fn add(&mut self, name: &str) {
        let folded = Folded::of(name);
        if !folded.letters().is_empty() {
            self.added.push(folded.letters().to_vec());
        }
    }

    pub(crate) fn is_secret(&self, name: &str) -> bool {
        let name = Folded::of(name);
        self.ends_secretly(&name) || name.letters().array_windows().any(|word| word == b"password")
    }

    /// For the last words of a sentence, which may mention a password without naming one.
    pub(super) fn is_secret_phrase(&self, phrase: &str) -> bool {
        self.ends_secretly(&Folded::of(phrase))
    }

    /// Whether `name` is secret as a member of `parent`, as `number` is within `card`.
    #[inline]
    pub(super) fn is_secret_within(&self, parent: &str, name: &str) -> bool {
        self.is_secret(name)
            || (!parent.is_empty()
                && (name.eq_ignore_ascii_case("number") || !self.added.is_empty())
                && self.is_secret_phrase(&format!("{parent}.{name}")))
    }

    fn ends_secretly(&self, name: &Folded) -> bool {
        let letters = name.letters();
        let stem =
            &letters[..letters.iter().rposition(|c| !c.is_ascii_digit()).map_or(0, |at| at + 1)];
        let digits = letters.len() - stem.len();
        let ends = |endings: &[&[u8]]| endings.iter().any(|ending| stem.ends_with(ending));
        // Short names must be a word of their own: `pin`, and not `spin`.
        let is_word = |word: &[u8]| stem.ends_with(word) && name.word_begins(word.len() + digits);
        let by_default = match stem.last() {
            Some(b'c') => is_word(b"cvc"),
            Some(b'd') => ends(&[b"password", b"passwd", b"creditcard"]) || is_word(b"pwd"),
            Some(b'e') => ends(&[b"passphrase", b"cookie", b"passcode"]),
            Some(b'l') => ends(&[b"credential"]),
            Some(b'n') => ends(&[b"token", b"authorization", b"authorisation"]) || is_word(b"ssn"),
            Some(b'o') => ends(&[b"cardno"]),
            Some(b'r') => ends(&[b"cardnumber", b"ccnumber", b"bearer", b"authheader"]),
            Some(b's') => ends(&[
                b"secrets",
                b"credentials",
                b"cookies",
                b"apikeys",
                b"cardnumbers",
                b"accesstokens",
                b"refreshtokens",
                b"apitokens",
                b"authtokens",
            ]),
            Some(b't') => ends(&[b"secret"]) || is_word(b"jwt"),
            Some(b'v') => is_word(b"cvv"),
            Some(b'y') => {
                ends(&[b"apikey", b"accesskey", b"secretkey", b"privatekey", b"signingkey"])
            }
            _ => false,
        };
        by_default
            || self.added.iter().any(|added| {
                is_word(added) || (letters.ends_with(added) && name.word_begins(added.len()))
            })
    }
}

/// The end of a name in lower case, with only its letters and digits.
struct Folded {
    buffer: [u8; 64],
    start: usize,
    /// A bit for each place in the buffer at which a word begins.
    words: u64,
}

impl Folded {
    #[inline]
    fn of(name: &str) -> Self {
        let mut folded = Self { buffer: [0; 64], start: 64, words: 0 };
        for byte in name.bytes().rev() {
            if folded.start == 0 {
                break;
            }
            if !byte.is_ascii_lowercase() {
                if byte.is_ascii() && !byte.is_ascii_alphanumeric() {
                    folded.begin_word();
                    continue;
                }
                folded.push(byte.to_ascii_lowercase());
                if byte.is_ascii_uppercase() {
                    folded.begin_word();
                }
                continue;
            }
            folded.push(byte);
        }
        folded.begin_word();
        folded
    }

    #[inline]
    fn push(&mut self, byte: u8) {
        self.start -= 1;
        self.buffer[self.start % 64] = byte;
    }

    fn begin_word(&mut self) {
        self.words |= 1u64.unbounded_shl(self.start as u32);
    }

    fn letters(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    fn word_begins(&self, from_end: usize) -> bool {
        self.words & 1u64.unbounded_shl(64 - from_end as u32) != 0
    }
}

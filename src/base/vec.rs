//! Plain loops in the place of `collect`, `extend`, `retain` and `VecDeque`. Those are tuned for speed, and
//! each use of them with another type adds several hundred bytes to the download.

/// `collect`, into a `Vec`.
pub trait Gather: Iterator + Sized {
    /// All the items.
    fn gather(self) -> Vec<Self::Item> {
        let mut all = Vec::new();
        self.add_to(&mut all);
        all
    }

    /// Appends all the items to `all`.
    fn add_to(self, all: &mut Vec<Self::Item>) {
        for item in self {
            all.push(item);
        }
    }
}

impl<I: Iterator> Gather for I {}

/// `retain`.
pub trait Keep<T> {
    /// Keeps the values that pass `test`, in their order.
    fn keep(&mut self, test: &mut dyn FnMut(&T) -> bool);
}

impl<T> Keep<T> for Vec<T> {
    fn keep(&mut self, test: &mut dyn FnMut(&T) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            if test(&self[index]) {
                if kept < index {
                    self.swap(kept, index);
                }
                kept += 1;
            }
        }
        self.truncate(kept);
    }
}

/// First in, first out.
pub struct Queue<T> {
    values: Vec<T>,
    /// How many of them have been taken.
    head: usize,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { values: Vec::new(), head: 0 }
    }
}

impl<T: Copy> Queue<T> {
    /// How many wait.
    pub fn len(&self) -> usize {
        self.values.len() - self.head
    }

    /// Whether none waits.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The next to be taken.
    pub fn front(&self) -> Option<T> {
        self.values.get(self.head).copied()
    }

    /// Adds `value` at the back.
    pub fn push_back(&mut self, value: T) {
        self.values.push(value);
    }

    /// Adds `value` at the front.
    pub fn push_front(&mut self, value: T) {
        if self.head == 0 {
            return self.values.insert(0, value);
        }
        self.head -= 1;
        self.values[self.head] = value;
    }

    /// Takes the front.
    pub fn pop_front(&mut self) -> Option<T> {
        let (value, len) = (self.front()?, self.len());
        if self.head > len {
            self.values.copy_within(self.head.., 0);
            self.values.truncate(len);
            self.head = 0;
        }
        self.head += 1;
        Some(value)
    }
}

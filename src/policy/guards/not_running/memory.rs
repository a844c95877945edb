//! What to do about a container that runs out of memory, given what its spec says.

/// What a spec gives the pods of one role.
#[derive(Default)]
pub struct Sizing {
    /// Where it sets their memory.
    pub field: &'static str,
    /// What else to try.
    pub otherwise: &'static str,
    /// An `-Xmx` in the spec.
    pub max_heap: Option<Box<MaxHeap>>,
}

pub struct MaxHeap {
    pub size: String,
    /// The key or variable that holds it.
    pub place: &'static str,
    /// It is below the container's memory.
    pub fits: bool,
}

impl Sizing {
    pub fn at(field: &'static str, otherwise: &'static str) -> Self {
        Self {
            field,
            otherwise,
            max_heap: None,
        }
    }

    pub fn remedy(&self) -> String {
        let field = self.field;
        match self.max_heap.as_deref() {
            Some(MaxHeap {
                size,
                place,
                fits: false,
            }) => {
                format!(
                    "The -Xmx of {size} in {place} does not fit the container: remove it, or raise {field}"
                )
            }
            Some(MaxHeap { size, place, .. }) => {
                format!(
                    "Raise {field}, or remove the -Xmx of {size} from {place}, which leaves too little room beside the heap"
                )
            }
            None => format!("Raise {field}{}", self.otherwise),
        }
    }
}

//! What rules and findings need to know beyond their object, and how they ask for it.

use std::{any::Any, fmt, sync::Arc};

use jiff::Timestamp;

/// It displays as what is being asked, such as `whether namespace data is being deleted`. Two that read the same get
/// the same answer.
pub trait Question: fmt::Display + Any + Send + Sync {
    type Answer: Any + Send + Sync;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lookup<T> {
    Found(T),
    Missing,
    /// Says why weir could not find out.
    Unknown(String),
}

impl<T> Lookup<T> {
    pub fn found(self) -> Option<T> {
        match self {
            Self::Found(answer) => Some(answer),
            Self::Missing | Self::Unknown(_) => None,
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Lookup<U> {
        match self {
            Self::Found(answer) => Lookup::Found(change(answer)),
            Self::Missing => Lookup::Missing,
            Self::Unknown(why) => Lookup::Unknown(why),
        }
    }
}

impl<T> From<Result<T, String>> for Lookup<T> {
    fn from(answer: Result<T, String>) -> Self {
        answer.map_or_else(Self::Unknown, Self::Found)
    }
}

/// A question that has no answer yet.
#[derive(Debug, thiserror::Error)]
#[error("{words}")]
pub struct Need {
    words: String,
    question: Box<dyn Any + Send + Sync>,
}

impl Need {
    pub fn asks<Q: Question>(&self) -> Option<&Q> {
        self.question.downcast_ref()
    }
}

/// The answers that have been supplied for one write or one object.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub now: Timestamp,
    answers: Vec<(String, Lookup<Arc<dyn Any + Send + Sync>>)>,
}

impl Facts {
    pub fn at(now: Timestamp) -> Self {
        Self {
            now,
            ..Self::default()
        }
    }

    /// After an `Err`, the caller supplies the answer and tries again.
    pub fn get<Q: Question>(&self, question: Q) -> Result<Lookup<&Q::Answer>, Need> {
        let words = question.to_string();
        match self.answers.iter().find(|(asked, _)| *asked == words) {
            Some((_, Lookup::Found(answer))) => {
                Ok(answer.downcast_ref().map_or(Lookup::Missing, Lookup::Found))
            }
            Some((_, Lookup::Missing)) => Ok(Lookup::Missing),
            Some((_, Lookup::Unknown(why))) => Ok(Lookup::Unknown(why.clone())),
            None => Err(Need {
                words,
                question: Box::new(question),
            }),
        }
    }

    /// Whether the answer is known to be yes.
    pub fn proves(&self, question: impl Question<Answer = bool>) -> Result<bool, Need> {
        Ok(self.get(question)?.found() == Some(&true))
    }

    pub fn answer<Q: Question>(&mut self, question: &Q, answer: Lookup<Q::Answer>) {
        let answer = answer.map(|answer| Arc::new(answer) as _);
        self.answers.push((question.to_string(), answer));
    }

    pub fn give_up_on(&mut self, need: Need, why: &str) {
        self.answers
            .push((need.words, Lookup::Unknown(why.to_owned())));
    }
}

/// Declares what a question's answer is, and how it reads.
macro_rules! question {
    ($question:ty => $answer:ty, |$it:ident| $($words:tt)+) => {
        impl $crate::policy::core::Question for $question {
            type Answer = $answer;
        }

        impl std::fmt::Display for $question {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                let $it = self;
                write!(formatter, $($words)+)
            }
        }
    };
}
pub(crate) use question;

pub struct NamespaceIsTerminating(pub String);
question!(NamespaceIsTerminating => bool, |it| "whether namespace {} is being deleted", it.0);

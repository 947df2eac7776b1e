//! Ordinary code for the mutation check to change.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::num::ParseIntError;

#[derive(Clone, Debug, PartialEq)]
pub struct Book {
    title: String,
    pages: usize,
}

#[derive(Default)]
pub struct Catalog {
    books: Vec<Book>,
    loans: HashMap<String, u32>,
}

impl Book {
    pub fn parse(title: &str, pages: &str) -> Result<Self, ParseIntError> {
        let pages = pages.trim().parse::<usize>()?;
        Ok(Self { title: title.to_owned(), pages })
    }

    pub fn hours(&self, speed: f64) -> f64 {
        if speed > 0.0 { self.pages as f64 / speed } else { 0.0 }
    }
}

impl Display for Book {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.title)?;
        write!(f, ", {} pages", self.pages)
    }
}

impl Catalog {
    pub fn add(&mut self, book: &Book) {
        self.loans.insert(book.title.clone(), 0);
        self.books.push(book.clone());
    }

    pub fn lend(&mut self, title: &str) -> Option<u32> {
        let count = self.loans.get_mut(title)?;
        *count += 1;
        Some(*count)
    }

    pub fn long_titles(&self, least: usize) -> Vec<&str> {
        self.books
            .iter()
            .filter(|book| book.pages >= least)
            .map(|book| book.title.as_str())
            .collect()
    }

    pub fn favourite(&self) -> Option<&Book> {
        match self.loans.iter().max_by_key(|&(_, count)| *count) {
            Some((title, _)) => self.books.iter().find(|book| book.title == *title),
            None => self.books.first(),
        }
    }

    pub fn clear(&mut self) -> Vec<Book> {
        std::mem::take(&mut self.books)
    }
}

pub fn list<T: Display, I>(items: I, separator: char) -> String
where
    I: IntoIterator<Item = T>,
{
    let mut text = String::new();
    for item in items {
        text.push_str(&item.to_string());
        text.push(separator);
    }
    text
}

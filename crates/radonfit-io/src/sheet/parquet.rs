//! A Parquet file, a block of rows at a time. Dates and decimals become the text that a CSV has.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use jiff::Timestamp;
use parquet::basic::{LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::ColumnDescPtr;

use super::{Block, Cells, check_width, share, unreadable};
use crate::Result;

/// The cells of a block.
const BLOCK: usize = 1 << 18;

/// A file that threads read at different places. Clones of a `File` would share one place.
#[derive(Clone)]
pub struct SharedFile {
    file: Arc<Mutex<File>>,
    len: u64,
    place: u64,
}

impl SharedFile {
    pub fn new(file: File, len: u64) -> Self {
        Self { file: Arc::new(file.into()), len, place: 0 }
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.place))?;
        file.read(buffer).inspect(|&count| self.place += count as u64)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, place: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(Self { place, ..self.clone() }))
    }

    fn get_bytes(&self, place: u64, length: usize) -> Result<Bytes, ParquetError> {
        if place.saturating_add(length as u64) > self.len {
            return Err(ParquetError::EOF("it is cut short".into()));
        }
        let mut bytes = vec![0; length];
        Self { place, ..self.clone() }.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

pub struct Parquet {
    file: Box<dyn FileReader>,
    /// The columns that are not nested, with their places among all.
    columns: Vec<(usize, ColumnDescPtr)>,
    pub notes: Vec<String>,
    next_group: usize,
    readers: Vec<ColumnReader>,
}

impl Parquet {
    pub fn new(source: impl ChunkReader + 'static) -> Result<Self> {
        let file =
            SerializedFileReader::new(source).map_err(|cause| unreadable("Parquet", cause))?;
        let all =
            file.metadata().file_metadata().schema_descr().columns().iter().cloned().enumerate();
        // pandas saves an index that has no name under such a name.
        let named = all.filter(|(_, column)| !column.name().starts_with("__index_level_"));
        let (columns, nested): (Vec<_>, Vec<_>) =
            named.partition(|(_, own)| own.max_rep_level() == 0 && own.path().parts().len() == 1);
        check_width(columns.len())?;
        if columns.is_empty() {
            return Err(unreadable("Parquet", "it has no plain columns"));
        }
        let mut notes: Vec<String> = nested
            .iter()
            .map(|(_, own)| {
                format!("Column {:?} was left out: it is nested.", own.path().parts()[0])
            })
            .collect();
        notes.dedup();
        Ok(Self { file: Box::new(file), columns, notes, next_group: 0, readers: Vec::new() })
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|(_, column)| column.name().trim().into()).collect()
    }

    /// The rows that the file claims.
    pub fn rows(&self) -> f64 {
        self.file.metadata().file_metadata().num_rows() as f64
    }

    pub fn next(&mut self, n_threads: Option<NonZero<usize>>) -> Result<Option<Block>> {
        self.read(n_threads).map_err(|cause| unreadable("Parquet", cause))
    }

    fn read(&mut self, n_threads: Option<NonZero<usize>>) -> Result<Option<Block>, ParquetError> {
        let wanted = BLOCK.div_ceil(self.columns.len()).max(64);
        let bytes = 8 * self.columns.len() * wanted.min(self.rows() as usize);
        loop {
            let readers = self.readers.iter_mut().zip(&self.columns);
            let columns =
                share(readers, bytes, n_threads, |(reader, (_, own))| cells(reader, own, wanted));
            let (rows, columns): (Vec<usize>, Vec<Cells>) =
                columns.into_iter().collect::<Result<_, _>>()?;
            match rows.first() {
                Some(first) if rows.iter().any(|own| own != first) => {
                    return Err(ParquetError::General("its columns differ in length".into()));
                }
                Some(&rows @ 1..) => return Ok(Some(Block::typed(rows, columns))),
                _ if self.next_group == self.file.num_row_groups() => return Ok(None),
                _ => {}
            }
            let group = self.file.get_row_group(self.next_group)?;
            self.readers = self
                .columns
                .iter()
                .map(|(index, _)| group.get_column_reader(*index))
                .collect::<Result<_, _>>()?;
            self.next_group += 1;
        }
    }
}

/// The next rows of a column, at most `wanted`: their number, and their cells.
fn cells(
    reader: &mut ColumnReader,
    column: &ColumnDescPtr,
    wanted: usize,
) -> Result<(usize, Cells), ParquetError> {
    let nanoseconds = matches!(column.logical_type_ref(), Some(LogicalType::Timestamp(own)) if own.unit == TimeUnit::NANOS);
    let fields = match reader {
        ColumnReader::DoubleColumnReader(own) => {
            let numbers = read(own, column, wanted, f64::NAN, Ok)?;
            return Ok((numbers.len(), Cells::Numbers(numbers)));
        }
        ColumnReader::Int64ColumnReader(own) if nanoseconds => {
            read(own, column, wanted, Field::Null, |x| Ok(Field::TimestampMicros(x / 1000)))
        }
        ColumnReader::BoolColumnReader(own) => {
            read(own, column, wanted, Field::Null, |x| Ok(Field::Bool(x)))
        }
        ColumnReader::FloatColumnReader(own) => {
            read(own, column, wanted, Field::Null, |x| Ok(Field::Float(x)))
        }
        ColumnReader::Int32ColumnReader(own) => {
            read(own, column, wanted, Field::Null, |x| Ok(Field::convert_int32(column, x)))
        }
        ColumnReader::Int64ColumnReader(own) => {
            read(own, column, wanted, Field::Null, |x| Ok(Field::convert_int64(column, x)))
        }
        ColumnReader::Int96ColumnReader(own) => {
            read(own, column, wanted, Field::Null, |x| Ok(Field::convert_int96(column, x)))
        }
        ColumnReader::ByteArrayColumnReader(own) => {
            read(own, column, wanted, Field::Null, |x| Field::convert_byte_array(column, x))
        }
        ColumnReader::FixedLenByteArrayColumnReader(own) => {
            read(own, column, wanted, Field::Null, |x| Field::convert_byte_array(column, x.into()))
        }
    }?;
    let texts = || Cells::Labels(fields.iter().map(text).collect());
    Ok((
        fields.len(),
        fields.iter().map(number).collect::<Option<_>>().map_or_else(texts, Cells::Numbers),
    ))
}

fn read<T: DataType, V: Clone>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescPtr,
    wanted: usize,
    null: V,
    convert: impl Fn(T::T) -> Result<V, ParquetError>,
) -> Result<Vec<V>, ParquetError> {
    let (mut levels, mut values) = (Vec::new(), Vec::with_capacity(wanted));
    let (rows, ..) = reader.read_records(wanted, Some(&mut levels), None, &mut values)?;
    if values.len() == rows {
        return values.into_iter().map(convert).collect();
    }
    let mut values = values.into_iter();
    let cell = |level: i16| {
        (level == column.max_def_level())
            .then(|| values.next())
            .flatten()
            .map_or(Ok(null.clone()), &convert)
    };
    levels.into_iter().map(cell).collect()
}

/// The number in a cell, unless it has none or would lose digits.
fn number(field: &Field) -> Option<f64> {
    let whole = |value: f64| Some(value).filter(|value| value.abs() < 2f64.powi(53));
    match *field {
        Field::Null => Some(f64::NAN),
        Field::Byte(x) => Some(x.into()),
        Field::Short(x) => Some(x.into()),
        Field::Int(x) => Some(x.into()),
        Field::UByte(x) => Some(x.into()),
        Field::UShort(x) => Some(x.into()),
        Field::UInt(x) => Some(x.into()),
        Field::Long(x) => whole(x as f64),
        Field::ULong(x) => whole(x as f64),
        Field::Float16(x) => Some(x.into()),
        Field::Float(x) => Some(x.into()),
        Field::TimeMillis(x) => Some(f64::from(x) / 86_400e3),
        Field::TimeMicros(x) => Some(x as f64 / 86_400e6),
        _ => None,
    }
}

fn text(field: &Field) -> Cow<'_, str> {
    let moment = |micros: i64| {
        Timestamp::from_microsecond(micros)
            .map_or("a date out of range".into(), |own| own.to_string())
    };
    let text = match field {
        Field::Null => String::new(),
        Field::Str(text) => return text.trim().into(),
        Field::Bytes(bytes) => String::from_utf8_lossy(bytes.data()).into(),
        Field::Bool(is_true) => ["False", "True"][usize::from(*is_true)].into(),
        Field::Date(days) => {
            moment(i64::from(*days).saturating_mul(86_400_000_000)).replace("T00:00:00Z", "")
        }
        Field::TimestampMillis(millis) => moment(millis.saturating_mul(1000)),
        Field::TimestampMicros(micros) => moment(*micros),
        other => other.to_string(),
    };
    text.into()
}

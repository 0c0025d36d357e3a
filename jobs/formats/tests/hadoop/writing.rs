//! What is written is read back.

use super::*;

#[test]
fn a_codec_is_known_by_its_name_ending_and_class() {
    for codec in Codec::ALL {
        assert_eq!(codec.to_string().parse(), Ok(codec));
        assert_eq!(Codec::of_ending(codec.ending()), Some(codec));
        assert_eq!(Codec::of_class(codec.class()), Some(codec));
    }
}

#[test]
fn compressed_bytes_depend_on_neither_threads_nor_writes() {
    for codec in Codec::ALL {
        // More chunks than two threads hold at once, where the codec is quick without optimisation.
        let copies = match codec {
            Codec::Zstd => 19,
            Codec::Snappy => 8,
            Codec::Lzo | Codec::LzoDeflate => 1,
            _ => 2,
        };
        let plain = ratings().repeat(copies).into_bytes();
        let packed = compressed(&plain, codec, 1, usize::MAX);
        assert!(packed == compressed(&plain, codec, 2, 1009), "{codec}");
        let (_folder, source) = file(&format!("a.{}", codec.ending()), &packed);
        assert!(text(&source).unwrap() == plain, "{codec}");
    }
}

#[test]
fn what_does_not_compress_is_read_back() {
    let noise = std::fs::read(fixture("text/hadoop.csv.gz")).unwrap();
    for (codec, plain) in
        Codec::ALL.into_iter().flat_map(|c| [(c, &[][..]), (c, b"a"), (c, &noise)])
    {
        let (_folder, source) =
            file(&format!("a.{}", codec.ending()), &compressed(plain, codec, 3, 99));
        assert!(text(&source).unwrap() == plain, "{codec}");
    }
}

#[test]
fn every_layout_is_read_back_with_every_codec() {
    let lines = format!("a\tb\n\t\n{}\tc\td\n", "é".repeat(200));
    let layouts = Codec::ALL.map(|codec| [Layout::Record(codec), Layout::Block(codec)]);
    for &layout in layouts.as_flattened().iter().chain([&Layout::None]) {
        for lines in ["", &lines] {
            let (_folder, source) = file("a", &sequence_file(lines, layout));
            assert_eq!(text(&source).unwrap(), lines.as_bytes(), "{layout:?}");
        }
    }
}

fn one_record(classes: [&str; 2], key: &[u8], value: &[u8]) -> (TempDir, Source) {
    let [key_class, value_class] = classes.map(|class| format!("org.apache.hadoop.io.{class}"));
    let mut writer = Writer::new(Vec::new(), &key_class, &value_class, Layout::None).unwrap();
    writer.append(key, value).unwrap();
    file("a", &writer.finish().unwrap())
}

#[test]
fn writables_are_shown_as_java_shows_them() {
    let shown =
        |classes, key: &[u8], value: &[u8]| text(&one_record(classes, key, value).1).unwrap();
    let numbers =
        shown(["FloatWritable", "DoubleWritable"], &0.1f32.to_be_bytes(), &1e7f64.to_be_bytes());
    assert_eq!(numbers, b"0.1\t1.0E7\n");
    assert_eq!(shown(["NullWritable", "BytesWritable"], b"", b"\0\0\0\x02a\xff"), b"61 ff\n");
    assert_eq!(shown(["IntWritable", "NullWritable"], &[0xff; 4], b""), b"-1\n");
}

#[test]
fn an_unknown_class_is_an_error_unless_it_is_not_shown() {
    let (_folder, source) = one_record(["MapWritable", "Text"], b"?", b"\x01v");
    let problem = text(&source).unwrap_err().problem();
    assert!(problem.contains("key class \"org.apache.hadoop.io.MapWritable\""), "{problem}");
    assert_eq!(by_split(Table::of_values(&source).unwrap(), 1000).unwrap(), [b"v\n"]);
}

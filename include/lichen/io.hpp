#pragma once

#include <lichen/io/cells.hpp>
#include <lichen/io/column_names.hpp>
#include <lichen/io/decimal_marks.hpp>
#include <lichen/io/delimited.hpp>
#include <lichen/io/fasta.hpp>
#include <lichen/io/join.hpp>
#include <lichen/io/join_tables.hpp>
#include <lichen/io/join_tree.hpp>
#include <lichen/io/layout.hpp>
#include <lichen/io/metadata.hpp>
#include <lichen/io/newick.hpp>
#include <lichen/io/stored_table.hpp>
#include <lichen/io/study.hpp>
#include <lichen/io/table.hpp>
#include <lichen/io/text_file.hpp>
#include <lichen/io/write.hpp>

// Prints the number of reads in the table that it is given.

#include <exception>
#include <iostream>

#include <lichen/io/study.hpp>

int main(int /*count*/, char** words) try {
  std::cout << lichen::read_study({.tables = {words[1]}}).counts().sum() << " reads\n";
  return 0;
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 2;
}

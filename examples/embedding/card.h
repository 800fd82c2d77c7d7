// A model's card as a map from paths to text: card["/details/intervals/0"].
// This stands in for a JSON library, such as the nlohmann/json that ROOT installs.
#pragma once

#include <iomanip>
#include <istream>
#include <map>
#include <string>

using Card = std::map<std::string, std::string>;

// A null is left out.
inline void ReadJson(std::istream& in, const std::string& path, Card& card) {
  const int first = (in >> std::ws).peek();
  if (first == '"') {
    in >> std::quoted(card[path]);
  } else if (first == '{' || first == '[') {
    char sign = in.get();
    if ((in >> std::ws).peek() == (first == '{' ? '}' : ']')) sign = in.get();
    for (int index = 0; in && sign != '}' && sign != ']'; ++index) {
      std::string key = std::to_string(index);
      if (first == '{') in >> std::quoted(key) >> sign;
      ReadJson(in, path + "/" + key, card);
      in >> sign;
    }
  } else {
    std::string word;
    while (in && std::string(",]} \n").find(in.peek()) == std::string::npos) word += in.get();
    if (word != "null") card[path] = word;
  }
}

# The subjects that each OASIS theme may rightly be given. The themes are OASIS's own; this mapping is
# model-labelled. A theme that is not here has no single subject, and is not scored.
animal: [Bee, Bird, Chipmunk, Cockroach, Crow, Dog, Elephant, Ferret, Goat, Gorrila, Horse, Lamb, Lion, Meerkat, Monkey,
  Opossum, Orangutan, Penguins, Pig, Pigeon, Raccoon, Scared cat, Seal, Snake, Spider, Stingray, Tiger, Zebra]
architecture: [Bridge, Building, City, Gargoyle, House, Skyscraper]
cityscape: [Bridge, Building, City, Skyscraper, Street]
floral: [Flowers, Sunflower]
food and drink: [Alcohol, Barbeque, Coffee, Dessert, Drink, Food, Soup, Toast]
landscape: [Beach, Desert, Lake, Nature, Rainbow, Sky, Sunset, Volcano, Woods]
portrait: [Angry face, Baby, Bored face, Couple, Depressed face, Excited face, Happy face, Miserable face, Mother,
  Neutral face, Sad face, Scared face, Siblings, Smiling face]
still life: [Candle, Cotton swabs, Cups, Keys, Office supplies, Paintbrush, Paperclips, Rubber duck, Wedding ring, Yarn]

# Opposite descriptions. Each group gives one direction in embedding space for the aesthetic head to lean on.
beauty:
  - [a beautiful photo., an ugly photo.]
  - [a stunning photograph., a dull photograph.]
  - [a gorgeous and breathtaking picture., a boring and unattractive picture.]
  - [an aesthetically pleasing image., an unpleasant image.]
  - [a lovely picture., a horrible picture.]
craft:
  - [an award-winning photograph., a careless snapshot.]
  - [a professional photo., an amateur photo.]
  - [a well composed photo., a badly composed photo.]
  - [a photo with wonderful light., a photo with poor light.]
  - [a great photo., a bad photo.]

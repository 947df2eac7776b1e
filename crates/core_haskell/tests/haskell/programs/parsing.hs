class Decode a where
  decode :: [Int] -> Maybe (a, [Int])

instance Decode Int where
  decode (n : rest) = Just (n, rest)
  decode [] = Nothing

instance Decode Bool where
  decode input = decode input `andThen` \n rest -> Just (0 < n, rest)

instance (Decode a, Decode b) => Decode (a, b) where
  decode input =
    decode input `andThen` \a middle ->
      decode middle `andThen` \b rest -> Just ((a, b), rest)

andThen result continue = maybe Nothing (\(x, rest) -> continue x rest) result

complete input = case decode input of
  Just (x, []) -> Just x
  _ -> Nothing

-- >>> complete
-- :: Decode a => [Int] -> Maybe a
-- >>> complete [1, 0, 7] :: Maybe (Bool, (Bool, Int))
-- Just (True,(False,7)) :: Maybe (Bool, (Bool, Int))
-- >>> complete [1, 2] :: Maybe Int
-- Nothing :: Maybe Int
